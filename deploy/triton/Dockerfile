# Triton with WikKG's model repository. Build it in the repository's root:
#   docker build --file deploy/triton/Dockerfile --tag wikkg-triton .
# The models' code needs Python 3.11 or later, which older releases of this image lack.
FROM nvcr.io/nvidia/tritonserver:25.02-py3
COPY constraints.txt deploy/triton/requirements.txt /tmp/
RUN grep -v '^numpy==' /tmp/constraints.txt > /tmp/pins \
    && pip install --no-cache-dir --break-system-packages --ignore-installed \
        --constraint /tmp/pins --requirement /tmp/requirements.txt \
    && echo /opt/wikkg > "$(python3 -c 'import site; print(site.getsitepackages()[0])')/wikkg.pth" \
    && useradd --uid 10001 --no-create-home wikkg && install -d -o wikkg -m 700 /models
COPY client/wikkg /opt/wikkg/wikkg
COPY runtime/wikkg_runtime /opt/wikkg/wikkg_runtime
COPY deploy/triton/models /repository
ENV HOME=/tmp HF_HOME=/models
USER 10001
# Its HTTP and metrics ports take no client certificate, so they stay closed. A caller finds new
# replicas only when it reconnects, so a connection lasts a minute.
ENTRYPOINT ["tritonserver", "--model-repository=/repository", "--allow-http=false", "--allow-metrics=false", "--grpc-max-connection-age=60000", "--grpc-use-ssl=true", "--grpc-use-ssl-mutual=true", "--grpc-root-cert=/secrets/mesh/ca.crt", "--grpc-server-cert=/secrets/mesh/tls.crt", "--grpc-server-key=/secrets/mesh/tls.key"]
