# A sentence on each of the paper's tables, which TaBERT reads before every row. They are model-written.
abalone: Sex, shell measurements, weights and ring counts of abalone caught in Tasmania.
adult: Census records of American adults with their work, education, family and income class.
bank_marketing: Clients of a Portuguese bank, the calls made to them, and whether they opened a term deposit.
bike_sharing: Hourly rentals of shared bicycles in Washington, with the calendar and the weather.
black_friday: Purchases at a retail store, with the customer's background and the product's categories.
cardio: Examination results and habits of patients, and whether they have cardiovascular disease.
churn_modelling: Customers of a bank with their accounts, and whether they left it.
diamonds: Prices of round diamonds with their weight, cut, colour, clarity and size.
heloc: Credit reports of applicants for a home equity line of credit, and how they repaid it.
higgs: Kinematic measurements of particle collisions that did or did not produce a Higgs boson.
house_16h: Population and housing figures of American census areas, with the median house price.
insurance: Medical insurance charges of people with their age, body mass, children, smoking and region.
king: Houses sold in King County with their price, size, condition and location.
miniboone: Detector measurements that tell electron neutrinos from muon neutrinos.
