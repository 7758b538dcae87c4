"""The paper's heads on top of any encoder of rows."""

from torch import Tensor, nn

from modeling_datumwise.heads import DatumwiseClassifierOutput, DatumwiseHead, classify


class RowClassifier(nn.Module):
    """`encoder` turns a collator's tensors into [rows, width]."""

    accepts_loss_kwargs = False

    def __init__(self, encoder: nn.Module, width: int, num_domains: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.classifier = DatumwiseHead(width, "batch", 1)
        self.domain_classifier = DatumwiseHead(width, "batch", num_domains) if num_domains else None
        for head in filter(None, [self.classifier, self.domain_classifier]):
            nn.init.normal_(head.linear.weight, std=0.02)  # as in the Datumwise models
            nn.init.zeros_(head.linear.bias)

    def forward(
        self,
        labels: Tensor | None = None,
        domain_ids: Tensor | None = None,
        domain_lambda: float = 1.0,
        **inputs: Tensor,
    ) -> DatumwiseClassifierOutput:
        rows = self.encoder(**inputs)
        return classify(rows, self.classifier(rows), labels, self.domain_classifier, domain_ids, domain_lambda)
