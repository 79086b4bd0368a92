"""DeviceLink: devices reach each other through an untrusted relay, encrypted end to end."""
