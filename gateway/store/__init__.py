"""The gateway's store. Every change is a plain function, run as one transaction."""
