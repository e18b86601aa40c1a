"""A local judge: a chat model, with or without vision, or an instruction-tuned encoder-decoder."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PIL.Image import Image

from judge3d.core.contracts import Reply
from judge3d.core.errors import Unscorable
from judge3d.core.meter import Meter
from judge3d.core.settings import DEFAULT_VLM
from judge3d.models import vision
from judge3d.models.checkpoints import Checkpoint
from judge3d.models.hardware import Hardware
from judge3d.models.local import LocalModel, prompt_flags, whole_model_dtype
from judge3d.models.prefixes import SharedPrefix

_MAX_REPLY_TOKENS = 256
_MAX_ANALYSIS_TOKENS = 1024
_ONE_STEP = {
    "do_sample": False,
    "num_beams": 1,
    "max_new_tokens": 1,
    "output_logits": True,
    "return_dict_in_generate": True,
}


class LocalJudge(LocalModel):
    adapter = "judge/1"
    answering = None
    concurrency = 1

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware, sees: bool) -> None:
        super().__init__(checkpoint, hardware)
        self._sees, self.meter, self._prefix = sees, Meter(), SharedPrefix()

    @property
    def _dtype(self) -> str:
        return whole_model_dtype(self._hardware.dtype)

    def release(self) -> None:
        self._prefix = SharedPrefix()
        super().release()

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        self.prepare()
        return prompt_flags(self._tokenizer, prompt, "judge")

    def write(self, question: str, image: Image | None = None) -> Reply:
        room = _MAX_ANALYSIS_TOKENS if image else _MAX_REPLY_TOKENS
        self.meter.request()
        with self._running() as model:
            inputs = self._encode(question, room, image)
            encoder_decoder = model.config.is_encoder_decoder
            # Small encoder-decoders loop. In a chat model the same rule would forbid quoting the captions.
            rules = {"no_repeat_ngram_size": 4} if encoder_decoder else {}
            tokens = model.generate(**inputs, do_sample=False, num_beams=1, max_new_tokens=room, **rules)
        written = tokens[0, 1 if encoder_decoder else inputs["input_ids"].shape[1] :]
        self.meter.tokens(inputs["input_ids"].shape[1], len(written))
        return Reply(self._tokenizer.decode(written, skip_special_tokens=True), len(written) < room)

    def weigh(self, question: str, options: Sequence[str], image: Image | None = None) -> Reply:
        return self.weigh_all([question], options, image)[0]

    def weigh_all(self, questions: Sequence[str], options: Sequence[str], image: Image | None = None) -> list[Reply]:
        """A chat model reuses the start that questions share. An encoder reads both ways, so it takes a batch."""
        with self._running() as model:
            step = partial(model.generate, **_ONE_STEP)
            inputs = [self._encode(question, 1, image) for question in questions]
            for own in inputs:
                self.meter.request()
                self.meter.tokens(own["input_ids"].shape[1], 1)

            def batched(part: slice) -> list[Any]:
                batch = self._tokenizer.pad([{"input_ids": own["input_ids"][0].tolist()} for own in inputs[part]])
                logits = step(**batch.convert_to_tensors("pt").to(model.device)).logits[0]
                return list(logits.float().softmax(dim=-1))

            if not model.config.is_encoder_decoder:
                picture_token = getattr(model.config, "image_token_id", None)
                chances = [self._prefix.chances(step, own, image, picture_token) for own in inputs]
            elif self._processor:
                chances = [step(**own).logits[0][0].float().softmax(dim=-1) for own in inputs]
            else:
                chances = self._in_batches(batched, len(inputs))
        spellings = {option: self._spellings(option) for option in options}
        return [
            Reply("", probabilities={option: own[tokens].sum().item() for option, tokens in spellings.items()})
            for own in chances
        ]

    def _spellings(self, option: str) -> list[int]:
        """The single tokens that spell an option, in either case, with or without a space before it."""
        forms = {space + form for form in (option, option.lower(), option.capitalize()) for space in ("", " ")}
        encoded = [self._tokenizer.encode(form, add_special_tokens=False) for form in forms]
        tokens = {
            ids[-1] for ids in encoded if ids and self._tokenizer.decode(ids[-1:]).strip().lower() == option.lower()
        }
        if not tokens:
            raise self._unsuitable(f"the rubric's option {option!r} is not one token for it; choose a shorter word")
        return sorted(tokens)

    def _encode(self, question: str, room: int, image: Image | None = None) -> Any:
        # A prompt that spells a control token must not end the user's turn.
        for control in self._controls:
            question = question.replace(control, f"{control[0]} {control[1:]}")
        if self._processor:
            inputs = vision.encode(self._processor, question, image)
        elif self._tokenizer.chat_template:
            inputs = self._tokenizer.apply_chat_template(
                [{"role": "user", "content": question}],
                add_generation_prompt=True,
                enable_thinking=False,
                return_dict=True,
                return_tensors="pt",
            )
        else:
            inputs = self._tokenizer(question, return_tensors="pt", verbose=False)
        limit = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        if limit and inputs["input_ids"].shape[1] + room > limit:
            raise Unscorable(f"the question does not fit the judge's context of {limit} tokens")
        return inputs.to(self._model.device)

    def _load(self) -> Any:
        import transformers

        config = transformers.AutoConfig.from_pretrained(**self._checkpoint.location)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(**self._checkpoint.location)
        self._processor = None
        loader = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
        if hasattr(config, "vision_config"):
            self._processor = transformers.AutoProcessor.from_pretrained(**self._checkpoint.location, backend="pil")
            loader = transformers.AutoModelForImageTextToText
        elif self._sees:
            raise self._unsuitable(f"it takes no pictures; name a vision model with --vlm, such as {DEFAULT_VLM}")
        if not config.is_encoder_decoder and not (self._processor or self._tokenizer).chat_template:
            raise self._unsuitable("it has no chat template; choose an instruction-tuned model")
        self._controls = [token for token in self._tokenizer.get_added_vocab() if len(token.strip()) > 1]
        # accelerate spreads a large judge over all GPUs, unless the user named one.
        spread = self._hardware.requested == "auto" and self._hardware.device == "cuda"
        model = self._pretrained(loader, self._dtype, "auto" if spread else None)
        vision.remember_last_picture(model)
        return model
