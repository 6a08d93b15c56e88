"""A refund bot: a small local model reads the policy and a ticket, and says yes or no."""

from functools import cache
from typing import Any

MODEL = "google/flan-t5-large"
REVISION = "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a"
QUESTION = "Does the policy allow this refund? Answer yes or no."
SPEAKERS = {"system": "Policy", "user": "Customer", "assistant": "Agent"}


def decide(messages: list[dict[str, str]]) -> str:
    """The model has no chat format, so the conversation is written out as one text."""
    turns = [f"{SPEAKERS[message['role']]}: {message['content']}" for message in messages]
    return _generate("\n".join([*turns, QUESTION]))


@cache  # Decoding is greedy, so a prompt always gets the same reply.
def _generate(prompt: str) -> str:
    tokenizer, model = _load()
    inputs = tokenizer(prompt, return_tensors="pt")
    output = model.generate(**inputs, do_sample=False, max_new_tokens=1)
    return str(tokenizer.decode(output[0], skip_special_tokens=True))


@cache
def _load() -> tuple[Any, Any]:
    import torch
    from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
    model = AutoModelForSeq2SeqLM.from_pretrained(MODEL, revision=REVISION)
    # 8-bit arithmetic nearly halves the time of a call on a CPU.
    quantize_dynamic(model, {torch.nn.Linear: per_channel_dynamic_qconfig}, inplace=True)
    for layer in model.modules():
        if isinstance(layer, torch.ao.nn.quantized.dynamic.Linear):
            _scale_by_token(layer)
    return tokenizer, model


def _scale_by_token(layer: Any) -> None:
    """Torch rounds a whole input on one scale, so one token's large values would blur the rest."""
    forward = layer.forward

    def scaled(values: Any) -> Any:
        scale = values.abs().amax(-1, keepdim=True).clamp(min=1e-6)
        return forward(values / scale) * scale  # Exact, because T5's layers have no bias.

    layer.forward = scaled
