"""Where a model's files are: in a folder, in the Hugging Face cache, or still on the Hub."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import attrs

from vrl_core import ConfigError

# Data alone: neither code nor pickles are fetched.
_WANTED = ["*.json", "*.safetensors", "*.jinja", "*.model", "merges.txt", "vocab.txt"]
# Further copies of the same weights. A numbered folder, such as 1_Pooling, is part of an embedder.
_UNWANTED = ["[!0-9]*/*", "consolidated*"]


@attrs.frozen
class Weights:
    name: str
    revision: str | None = None
    folder: Path | None = None

    def __str__(self) -> str:
        return f"folder: {self.folder}" if self.folder else f"model: {self.name!r}"

    def check(self) -> None:
        """Raise `ConfigError` if the weights cannot be found. At most config.json is downloaded."""
        if not self._on_disk():
            with self._hub():
                from huggingface_hub import hf_hub_download

                hf_hub_download(self.name, "config.json", revision=self.revision)

    def fetch(self) -> Path:
        return self._on_disk() or self._complete(self._snapshot(offline=False))

    def is_an_embedder(self) -> bool:
        """Tell whether it is a sentence-transformers model. This downloads it, if need be."""
        return (self.fetch() / "modules.json").is_file()

    def _on_disk(self) -> Path | None:
        if self.folder or Path(self.name).is_absolute():
            return self._complete(self.folder or Path(self.name))
        with contextlib.suppress(ConfigError):
            return self._complete(self._snapshot(offline=True))
        return None

    def _complete(self, folder: Path) -> Path:
        for pattern in ("config.json", "*.safetensors"):
            if not any(folder.glob(pattern)):
                raise ConfigError(
                    f"{self} has no {pattern}. It has to hold a model and its tokenizer as "
                    "`save_pretrained` writes them; GGUF and .bin weights are not read."
                )
        return folder

    def _snapshot(self, offline: bool) -> Path:
        with self._hub():
            from huggingface_hub import snapshot_download

            folder = snapshot_download(
                self.name,
                revision=self.revision,
                allow_patterns=_WANTED,
                ignore_patterns=_UNWANTED,
                local_files_only=offline,
            )
        return Path(folder)

    @contextlib.contextmanager
    def _hub(self) -> Iterator[None]:
        """Turn the Hub's telemetry off, and turn its errors into messages that say what to do."""
        from huggingface_hub import constants, errors

        constants.HF_HUB_DISABLE_TELEMETRY = True
        spelling = (
            'Check the spelling, as in "HuggingFaceTB/SmolLM2-360M-Instruct". '
            'For a model on disk, write `folder = "..."` instead.'
        )
        try:
            yield
        except errors.GatedRepoError:
            cure = "Accept its terms on its page at the Hub, then run `hf auth login`."
            raise ConfigError(f"{self} is gated. {cure}") from None
        except errors.RevisionNotFoundError:
            cure = "Name a branch, tag or commit from its page at the Hub."
            raise ConfigError(f"{self} has no revision {self.revision!r}. {cure}") from None
        except (
            errors.HFValidationError,
            errors.RepositoryNotFoundError,
            errors.RemoteEntryNotFoundError,
        ):
            raise ConfigError(
                f"{self} is not a transformers model on the Hugging Face Hub. {spelling} "
                "A private one needs `hf auth login`."
            ) from None
        except Exception as error:  # each of the Hub's transports has errors of its own
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise ConfigError(
                f"{self} could not be downloaded from the Hugging Face Hub ({cause}). "
                f"Check the connection and the free disk space. {spelling}"
            ) from None
