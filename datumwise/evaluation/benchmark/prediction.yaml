# The budget of the prediction suite. docs/base.md explains the keys.
rows: {few: 100, many: 600, test: 400}
finetuned: {learning_rate: 1.0e-4, num_train_epochs: 10, per_device_train_batch_size: 16}
scratch: {learning_rate: 1.0e-4, num_train_epochs: 10, per_device_train_batch_size: 16}
targets:  # of the paper's tables, where it is not the last column
  diamonds: price
  heloc: RiskPerformance
  higgs: class
  king: price
left_out:
  bike_sharing: [casual, registered]  # they add up to the target
