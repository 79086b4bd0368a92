"""Links to other workstations, and the models that are lent and borrowed over them."""
