from relay.host_client import HostClient as Spoke  # TRANSITION

__all__ = ["Spoke"]
