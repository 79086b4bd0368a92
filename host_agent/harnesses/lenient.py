"""Models of what a harness says, which changes from one version to the next."""

from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticUseDefault

# These come from whoever serves the model. A wild one would overflow the ledger, or lift a budget.
MOST = 10**12
Count = Annotated[int, Field(ge=0, le=MOST)]
Dollars = Annotated[float, Field(ge=0, le=MOST)]


class Lenient(BaseModel):
    """An optional field that is null or oddly shaped takes its default.

    It must not cost the whole message, which may be the one that ends a turn.
    """

    model_config = ConfigDict(frozen=True)

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """Pydantic copies each default for each message, which would cost more than parsing."""
        return self

    @field_validator("*", mode="wrap")
    @classmethod
    def _or_default(
        cls, value: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> object:
        try:
            return validate(value)
        except ValidationError:
            if cls.model_fields[str(info.field_name)].is_required():
                raise
            raise PydanticUseDefault from None


class Camel(Lenient):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)
