# A gateway or a relay. A host belongs on the workstation, beside its projects and harnesses.
# Untested: this image has never been built or run.
FROM python:3.12-slim
RUN --mount=target=/source \
    pip install --no-cache-dir -c /source/constraints.txt '/source[nats,otel,postgres]' \
    && useradd --uid 10001 --create-home orcalink \
    && install -d -o orcalink -m 700 /data
USER orcalink
# So the settings are /etc/orcalink/orcalink.toml, and data_dir is /data/orcalink.
ENV XDG_CONFIG_HOME=/etc XDG_DATA_HOME=/data
VOLUME /data
EXPOSE 8740
ENTRYPOINT ["orcalink"]
CMD ["gateway"]
