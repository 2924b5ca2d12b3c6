# Every service runs from this image. Build it in the repository's root:
#   docker build --file deploy/Dockerfile --tag wikkg .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/wikkg \
    && /opt/wikkg/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim
COPY --from=build /opt/wikkg /opt/wikkg
RUN useradd --uid 10001 --no-create-home wikkg && install -d -o wikkg -m 700 /data /models
ENV PATH=/opt/wikkg/bin:$PATH HOME=/tmp WIKKG_HOME=/data HF_HOME=/models
USER 10001
ENTRYPOINT ["wikkg"]
CMD ["serve"]
