from relay.gateway_client import Applicant, Member, Roster  # TRANSITION
from relay.gateway_client import GatewayClient as Hub

__all__ = ["Applicant", "Hub", "Member", "Roster"]
