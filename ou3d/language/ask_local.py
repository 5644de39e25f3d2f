"""A language model on this machine. It writes nothing: it says how likely it finds each of some given answers."""

from typing import Any

import numpy as np
import torch

from ou3d.core.errors import UserError
from ou3d.core.hub import load_pretrained, load_tokenizer


class Scorer:
    def __init__(self, model: str, device: torch.device) -> None:
        self.tokenizer = load_tokenizer(model)
        if not self.tokenizer.chat_template:
            raise UserError(f"{model} is not a chat model; give --ask-model one that is tuned to follow instructions")
        self.model = load_pretrained("AutoModelForCausalLM", model, device)

    def __call__(self, chat: list[dict[str, str]], opening: str, phrases: list[str]) -> np.ndarray:
        """For each phrase, the log-probability that the reply is `opening`, the phrase, and a comma or a full stop."""
        prompt = self.tokens(
            self.tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True) + opening
        )
        answers = [self.tokens(f" {phrase}") for phrase in phrases]
        nodes = {node: row for row, node in enumerate(sorted({a[:n] for a in answers for n in range(len(a) + 1)}))}
        following = self._next_token(prompt, nodes).float().log_softmax(-1).cpu().numpy()
        ending = np.logaddexp.reduce(following[:, [self.tokens(end)[0] for end in ",."]], axis=1)
        return np.array([sum(following[nodes[a[:n]], a[n]] for n in range(len(a))) + ending[nodes[a]] for a in answers])

    def tokens(self, text: str) -> tuple[int, ...]:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def _next_token(self, prompt: tuple[int, ...], nodes: dict[tuple[int, ...], int]) -> Any:
        """Logits after each node of the answers' prefix tree, in one pass: each sees the prompt and its ancestors."""
        root, device = len(prompt) - 1, self.model.device
        ids = [*prompt[:-1], *((prompt + node)[-1] for node in nodes)]
        positions = [*range(root), *(root + len(node) for node in nodes)]
        sees = torch.ones(len(ids), len(ids), dtype=torch.bool).tril()
        sees[root:, root:] = False
        for node, row in nodes.items():
            sees[root + row, [root + nodes[node[:n]] for n in range(len(node) + 1)]] = True
        return self.model(
            torch.tensor([ids], device=device),
            attention_mask=torch.where(sees, 0, -torch.inf).to(device, self.model.dtype)[None, None],
            position_ids=torch.tensor([positions], device=device),
            logits_to_keep=len(nodes),
            use_cache=False,
        ).logits[0]
