# A gateway, for a reverse proxy on the same machine. See docs/operate/deployment.md.
# Untested: this file has never been run.
services:
  gateway:
    build: .
    init: true
    restart: unless-stopped
    env_file: .env # the variables that orcalink.toml reads
    ports:
      - "127.0.0.1:8740:8740"
    volumes:
      - ./orcalink.toml:/etc/orcalink/orcalink.toml:ro
      - data:/data
    logging:
      driver: local # which rotates

volumes:
  data:
