from pydantic import BaseModel


class Budgets(BaseModel, frozen=True):
    pass
