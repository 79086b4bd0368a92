"""Setting Orcalink up, changing a workstation's projects, and finding out what is wrong."""
