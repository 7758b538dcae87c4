"""The `Trainer` that every detector uses."""

from operator import itemgetter
from typing import Any

import torch
from torch.utils.data import DataLoader
from transformers import Trainer

from datumwise.checkpoints import no_progress_bars

from .metrics import measure
from .recipe import Recipe
from .schedules import SCHEDULES

_NORM_BATCHES = 24


class DetectorTrainer(Trainer):
    """Trains on a dataset whose items are whole batches, in order, and raises gradient reversal on a schedule."""

    def __init__(self, *, recipe: Recipe, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.recipe, self.adaptation = recipe, recipe.adaptation
        self._seen: list[tuple[torch.Tensor, torch.Tensor]] = []  # the logits and labels of this epoch's batches

    def get_train_dataloader(self) -> DataLoader:
        batches: Any = self.train_dataset
        loader = DataLoader(batches, collate_fn=itemgetter(0), num_workers=self.args.dataloader_num_workers)
        return self.accelerator.prepare(loader)

    def training_step(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if self.adaptation.schedule:
            rise = SCHEDULES[self.adaptation.schedule](self.state.global_step / self.state.max_steps)
            inputs["domain_lambda"] = self.adaptation.strength * rise
        return super().training_step(model, inputs, *args, **kwargs)

    def compute_loss(self, model: Any, inputs: Any, return_outputs: bool = False, *args: Any, **kwargs: Any) -> Any:
        loss, outputs = super().compute_loss(model, inputs, True, *args, **kwargs)
        if model.training:
            self._seen.append((outputs.logits.detach().flatten(), inputs["labels"].flatten()))
        return (loss, outputs) if return_outputs else loss

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if "eval_auc" in logs and self._seen:
            logits, labels = (torch.cat(each).cpu().numpy() for each in zip(*self._seen, strict=True))
            logs["eval_train_auc"], self._seen = measure(logits, labels)["auc"], []
        super().log(logs, *args, **kwargs)

    def prediction_step(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        loss, logits, labels = super().prediction_step(model, inputs, *args, **kwargs)
        if isinstance(logits, tuple) and "shares" in inputs:  # processes' outputs are gathered by item, here a bag
            logits = logits[0].view(inputs["labels"].shape), logits[1]
        return loss, logits, labels

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        if self.is_in_train:
            self._refresh_batch_norm()
        return super().evaluate(*args, **kwargs)

    def save_model(self, *args: Any, **kwargs: Any) -> None:
        with no_progress_bars():
            super().save_model(*args, **kwargs)

    def _refresh_batch_norm(self) -> None:
        """Measure batch norm's statistics anew. Their running averages lag behind weights that move fast, by enough
        to push every score to one side of a half."""
        model: Any = self.model
        batches: Any = self.train_dataset
        norms = {module: module.momentum for module in model.modules() if isinstance(module, torch.nn.BatchNorm1d)}
        if not norms:
            return
        for norm in norms:
            norm.reset_running_stats()
            norm.momentum = None
        with torch.no_grad():
            for number in range(min(_NORM_BATCHES, len(batches), max(2, int(self.args.eval_steps or 0) // 4))):
                model.train()(**self._prepare_inputs(batches[number]))
        for norm, momentum in norms.items():
            norm.momentum = momentum
