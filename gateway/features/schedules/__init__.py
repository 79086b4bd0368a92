"""Jobs that run by the clock: `/cron` and `/timezone`."""
