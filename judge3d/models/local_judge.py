"""A judge that runs on the user's hardware."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PIL.Image import Image, new

from judge3d.core.contracts import Reply
from judge3d.core.errors import Unscorable
from judge3d.core.meter import Meter
from judge3d.core.settings import DEFAULT_VLM
from judge3d.core.written_answers import written_answer
from judge3d.models import chat, vision
from judge3d.models.checkpoints import Checkpoint
from judge3d.models.hardware import Hardware
from judge3d.models.local import LocalModel, prompt_flags, whole_model_dtype
from judge3d.models.prefixes import SharedPrefix, first_token_probabilities
from judge3d.models.processors import load_processor

_MAX_REPLY_TOKENS = 256
_MAX_REPLY_TOKENS_WITH_IMAGE = 1024
_MAX_LEAD_IN_TOKENS = 6
"""A model may write this many tokens of markup before its answer."""
_LIKELY_ENOUGH = 0.1
"""If the options together are this likely as the first token, no markup is looked for."""
# These options make `generate` return the logits of one token.
_ONE_STEP = {
    "do_sample": False,
    "num_beams": 1,
    "max_new_tokens": 1,
    "output_logits": True,
    "return_dict_in_generate": True,
}


class LocalJudge(LocalModel):
    """A judge that runs a chat model, with or without vision, or an instruction-tuned encoder-decoder.

    If `sees` is set, a model that takes no images is refused when it loads.
    """

    adapter = "judge/1"
    answering = None
    concurrency = 1

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware, sees: bool) -> None:
        super().__init__(checkpoint, hardware)
        self._needs_vision = sees
        self.meter = Meter()
        self._prefix = SharedPrefix()

    @property
    def _dtype(self) -> str:
        return whole_model_dtype(self._hardware.dtype)

    def release(self) -> None:
        """Free the model's memory, and the state that was kept from its last question."""
        self._prefix = SharedPrefix()
        super().release()

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        """Return flags for a prompt that the model reads only in part. Raise Unscorable if it cannot read most."""
        self.prepare()
        return prompt_flags(self._tokenizer, prompt, "judge")

    def write(self, question: str, image: Image | None = None) -> Reply:
        """Return the model's written reply, decoded greedily."""
        max_tokens = _MAX_REPLY_TOKENS_WITH_IMAGE if image else _MAX_REPLY_TOKENS
        self.meter.request()
        with self._running() as model:
            inputs = self._encode(question, max_tokens, image)
            self._prefix.forget()
            is_encoder_decoder = model.config.is_encoder_decoder
            # Small encoder-decoders repeat themselves. In a chat model, this rule would forbid quoting the captions.
            rules = {"no_repeat_ngram_size": 4} if is_encoder_decoder else {}
            tokens = model.generate(**inputs, do_sample=False, num_beams=1, max_new_tokens=max_tokens, **rules)
        question_length = inputs["input_ids"].shape[1]
        # An encoder-decoder's output begins with a start token, and a chat model's begins with the question.
        reply_start = 1 if is_encoder_decoder else question_length
        reply_tokens = tokens[0, reply_start:]
        self.meter.tokens(question_length, len(reply_tokens))
        complete = len(reply_tokens) < max_tokens
        if is_encoder_decoder:
            return Reply(self._tokenizer.decode(reply_tokens, skip_special_tokens=True), complete=complete)
        # A chat model's control tokens show where its reasoning ends. Only the one that ends the reply is dropped.
        return Reply(self._tokenizer.decode(reply_tokens[:-1] if complete else reply_tokens), complete=complete)

    def weigh(self, question: str, options: Sequence[str], image: Image | None = None) -> Reply:
        """Return a reply that holds, for each option, the probability that the model's answer starts with it."""
        return self.weigh_all([question], options, image)[0]

    def weigh_all(self, questions: Sequence[str], options: Sequence[str], image: Image | None = None) -> list[Reply]:
        """Return what `weigh` would for each question, but faster."""
        with self._running():
            encoded = [self._encode(question, 1, image) for question in questions]
            for inputs in encoded:
                self.meter.request()
                self.meter.tokens(inputs["input_ids"].shape[1], 1)
            option_tokens = {option: self._tokens_of(option) for option in options}

            def of_options(distribution: Any) -> dict[str, float]:
                return {option: distribution[tokens].sum().item() for option, tokens in option_tokens.items()}

            replies = []
            for inputs, distribution in zip(encoded, self._first_token_distributions(encoded, image), strict=True):
                probabilities = of_options(distribution)
                if sum(probabilities.values()) < _LIKELY_ENOUGH and self._is_markup(int(distribution.argmax())):
                    probabilities = of_options(self._distribution_after_markup(inputs))
                replies.append(Reply("", probabilities=probabilities))
        return replies

    def _is_markup(self, token: int) -> bool:
        """Return whether a token holds no word, as a control token, a line break or Markdown's `**` does not."""
        text = self._tokenizer.decode([token])
        return text in self._control_tokens or not any(character.isalnum() for character in text)

    def _distribution_after_markup(self, inputs: Any) -> Any:
        """Return the probabilities of the reply's first word, for a model that puts its answer in a box or in bold.

        If there is no such word, or if it begins the model's reasoning, return those of the first token.
        """
        self._prefix.forget()
        output = self._model.generate(**inputs, **(_ONE_STEP | {"max_new_tokens": _MAX_LEAD_IN_TOKENS + 1}))
        written = output.sequences[0, -len(output.logits) :].tolist()
        first_word = next((index for index, token in enumerate(written) if not self._is_markup(token)), 0)
        if written_answer(self._tokenizer.decode(written[: first_word + 1])).is_empty:
            first_word = 0
        return output.logits[first_word][0].float().softmax(dim=-1)

    def _first_token_distributions(self, encoded: list[Any], image: Image | None) -> list[Any]:
        """Return, for each encoded question, the probabilities of its reply's first token, of shape (vocabulary,).

        A chat model reuses its work on the start that the questions share. An encoder reads in both directions, so it
        can reuse nothing; it takes text-only questions in a batch instead.
        """
        model = self._model
        step = partial(model.generate, **_ONE_STEP)
        if not model.config.is_encoder_decoder:
            image_token = getattr(model.config, "image_token_id", None)
            return [self._prefix.probabilities(step, inputs, image, image_token) for inputs in encoded]
        if self._processor:
            return [first_token_probabilities(step(**inputs)) for inputs in encoded]

        def run_batch(part: slice) -> list[Any]:
            batch = self._tokenizer.pad([{"input_ids": inputs["input_ids"][0].tolist()} for inputs in encoded[part]])
            logits = step(**batch.convert_to_tensors("pt").to(model.device)).logits[0]
            return list(logits.float().softmax(dim=-1))

        return self._in_batches(run_batch, len(encoded))

    def _tokens_of(self, option: str) -> list[int]:
        """Return the single tokens that mean an option, in either case, with or without a space before it."""
        tokens = set()
        for word in (option, option.lower(), option.capitalize()):
            for text in (word, f" {word}"):
                ids = self._tokenizer.encode(text, add_special_tokens=False)
                if ids and self._tokenizer.decode(ids[-1:]).strip().lower() == option.lower():
                    tokens.add(ids[-1])
        if not tokens:
            raise self._unsuitable(
                f"the rubric's option {option!r} is not one token in its vocabulary; use a shorter word in the rubric"
            )
        return sorted(tokens)

    def _encode(self, question: str, room: int, image: Image | None = None) -> Any:
        """Return the model's inputs for a question. Raise Unscorable unless `room` more tokens fit in its context."""
        # A space breaks up any control token in the user's text, which could otherwise end the user's turn.
        for control in self._control_tokens:
            question = question.replace(control, f"{control[0]} {control[1:]}")
        inputs = self._inputs_for(self._model, question, image)
        limit = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        if limit and inputs["input_ids"].shape[1] + room > limit:
            raise Unscorable(f"the question does not fit the judge's context of {limit} tokens")
        return inputs

    def _inputs_for(self, model: Any, question: str, image: Image | None) -> Any:
        if self._processor:
            return vision.encode(self._processor, question, image).to(model.device, dtype=model.dtype)
        if self._tokenizer.chat_template:
            text = chat.prompt_text(self._tokenizer, question)
            return self._tokenizer(text, add_special_tokens=False, return_tensors="pt", verbose=False).to(model.device)
        return self._tokenizer(question, return_tensors="pt", verbose=False).to(model.device)

    def _load(self) -> Any:
        import transformers

        config = transformers.AutoConfig.from_pretrained(**self._checkpoint.location)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(**self._checkpoint.location)
        self._processor = None  # Only a vision model has a processor.
        if loader := vision.model_class_for(config):
            self._processor = load_processor(self._checkpoint.location, config)
            self._processor.chat_template = self._processor.chat_template or self._tokenizer.chat_template
        elif self._needs_vision:
            raise self._unsuitable(f"it takes no pictures; name a vision model with --vlm, such as {DEFAULT_VLM}")
        elif config.is_encoder_decoder:
            loader = transformers.AutoModelForSeq2SeqLM
        else:
            loader = transformers.AutoModelForCausalLM
        template_holder = self._processor or self._tokenizer
        if (self._processor or not config.is_encoder_decoder) and not template_holder.chat_template:
            raise self._unsuitable("it has no chat template; choose an instruction-tuned model")
        self._control_tokens = [token for token in self._tokenizer.get_added_vocab() if len(token.strip()) > 1]
        # accelerate spreads a large judge over all GPUs, unless the user named a device.
        use_all_gpus = self._hardware.requested == "auto" and self._hardware.device == "cuda"
        model = self._pretrained(loader, self._dtype, device_map="auto" if use_all_gpus else None)
        vision.reuse_last_image_features(model)
        self._try_out(model)
        return model

    def _try_out(self, model: Any) -> None:
        """Ask one question, so that a broken template or an overflow in float16 shows before any asset is drawn."""
        picture = new("RGB", (224, 224), "grey") if self._needs_vision else None
        inputs = self._inputs_for(model, "Is this grey?", picture)
        first_token_probabilities(model.generate(**inputs, **_ONE_STEP))
