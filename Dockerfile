FROM python:3.11-slim AS build
# For example: --build-arg EXTRAS=solvers,search
ARG EXTRAS=""
WORKDIR /source
COPY pyproject.toml requirements.lock README.md ./
COPY docs docs
COPY src src
RUN python -m venv /opt/melmastoon \
    && /opt/melmastoon/bin/pip install --no-cache-dir --constraint requirements.lock ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 melmastoon && install -d -o melmastoon -m 700 /data
COPY --from=build /opt/melmastoon /opt/melmastoon
ENV PATH=/opt/melmastoon/bin:$PATH APP_HOST=0.0.0.0 APP_PORT=3000 MELMASTOON_DATA_DIR=/data
USER melmastoon
WORKDIR /data
VOLUME /data
EXPOSE 3000
HEALTHCHECK --interval=10s --start-period=15s CMD ["python", "-c", \
    "import os, urllib.request as u; u.urlopen(f'http://127.0.0.1:{os.environ[\"APP_PORT\"]}/healthz', timeout=5)"]
ENTRYPOINT ["melmastoon"]
CMD ["serve"]
