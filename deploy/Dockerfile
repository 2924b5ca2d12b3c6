# Every service runs from this image. Build it in the repository's root:
#   docker build --file deploy/Dockerfile --tag wikkg .
# The full image has a compiler, which pytrec-eval-terrier needs on arm64.
FROM python:3.11-bookworm AS build
# One of uv's --torch-backend. The GPU's work is Triton's, unless you choose one such as cu130.
ARG TORCH=cpu
COPY . /source
RUN python -m venv /opt/wikkg \
    && pip install --constraint /source/constraints.txt uv \
    && install="uv pip install --no-cache --compile-bytecode --python /opt/wikkg --constraint /source/constraints.txt" \
    && { $install --torch-backend "$TORCH" torch || echo "Taking the ordinary torch."; } \
    && $install /source

FROM python:3.11-slim-bookworm
COPY --from=build /opt/wikkg /opt/wikkg
RUN useradd --uid 10001 --no-create-home wikkg && install -d -o wikkg -m 700 /data /models
ENV PATH=/opt/wikkg/bin:$PATH HOME=/tmp WIKKG_HOME=/data HF_HOME=/models
USER 10001
ENTRYPOINT ["wikkg"]
CMD ["serve"]
