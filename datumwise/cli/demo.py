"""`datumwise demo`: a real table, a generated twin and a mixture of the two, all scored offline."""

from dataclasses import replace

import pandas as pd
from sklearn.datasets import load_breast_cancer

from datumwise.detection.flow import detect
from datumwise.generators import make_generator
from datumwise.report.summary import summarise


def run_demo() -> None:
    real = load_breast_cancer(as_frame=True).frame
    twin = make_generator("copula", habit="unrounded").fit(real).sample(len(real))
    n_generated = round(0.3 * len(real))
    mixture = pd.concat([real.sample(len(real) - n_generated, random_state=0), twin[:n_generated]])
    print("scikit-learn's breast-cancer table, which the model has never seen, and a twin from a Gaussian copula,")
    print("with its numbers as the generator wrote them.")
    for name, table in {"The real table": real, "The twin": twin, "A mixture with 30% from the twin": mixture}.items():
        print(f"\n{summarise(replace(detect(table), file=name))}")
