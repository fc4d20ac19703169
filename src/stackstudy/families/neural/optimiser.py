"""Adam with clipping, weight decay and weight averaging, for all folds in one step."""

import math

import torch
from torch import Tensor
from torch.optim.adam import adam

from stackstudy.families.neural.parameters import Training

_WARM_UP_STEPS = 10


class Optimiser:
    """Keeps every weight in one (folds, weights) tensor, so that a step is a few calls however many layers there are.

    It calls torch's functional Adam, because the optimiser classes import the compiler, which takes over a second.
    """

    def __init__(self, initial: dict[str, Tensor], training: Training, horizon: int, device: torch.device) -> None:
        self._training, self._horizon = training, horizon
        self._shapes = {name: weight.shape[1:] for name, weight in initial.items()}
        self._current = torch.cat([weight.flatten(1) for weight in initial.values()], dim=1).to(device)
        self._decays = torch.cat(
            [
                torch.full([shape.numel()], float(name.endswith((".matrix", ".table"))))
                for name, shape in self._shapes.items()
            ]
        ).to(device)
        self._mean, self._square, self._gradient = (torch.zeros_like(self._current) for _ in range(3))
        self._adam_steps = torch.zeros((), device=device)
        self.steps = 0
        self.average = self._current.clone()
        self.weights = {name: view.detach().requires_grad_() for name, view in self.by_name(self._current).items()}

    def by_name(self, flat: Tensor) -> dict[str, Tensor]:
        pieces = flat.split([shape.numel() for shape in self._shapes.values()], dim=1)
        return {
            name: piece.view(len(flat), *shape)
            for (name, shape), piece in zip(self._shapes.items(), pieces, strict=True)
        }

    def step(self, loss: Tensor) -> None:
        training, gradient = self._training, self._gradient
        pieces = torch.autograd.grad(loss, list(self.weights.values()))
        torch.cat([piece.flatten(1) for piece in pieces], dim=1, out=gradient)
        # Each fold is clipped by its own norm: the others train on its validation rows.
        norms = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
        gradient.div_((norms / training.max_grad_norm).clamp_(min=1))

        self.steps += 1
        rate = self._learning_rate()
        if training.optimizer == "adamw":
            self._current.addcmul_(self._current, self._decays, value=-rate * training.weight_decay)
        else:
            gradient.addcmul_(self._current, self._decays, value=training.weight_decay)
        adam(
            [self._current],
            [gradient],
            [self._mean],
            [self._square],
            [],
            [self._adam_steps],
            fused=True,
            lr=rate,
            beta1=0.9,
            beta2=0.99,
            eps=1e-8,
            weight_decay=0,
            amsgrad=False,
            maximize=False,
        )
        # The window grows with the run, so one setting suits a hundred steps and a hundred thousand.
        self.average.lerp_(self._current, 1 / (1 + training.averaging * (self.steps - 1)))

    def _learning_rate(self) -> float:
        rate = self._training.learning_rate * min(1, self.steps / _WARM_UP_STEPS)
        if self._training.schedule == "cosine":
            rate *= (1 + math.cos(math.pi * (self.steps - 1) / self._horizon)) / 2
        return rate
