# Built from the top of the clone: docker build --file docker/Dockerfile .
FROM node:22-bookworm-slim AS node

FROM python:3.11-slim-bookworm AS build
# The wheel's build hook makes the front end. Node stays behind in this stage.
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm && python -m venv /opt/metaphase
WORKDIR /source
COPY . .
# "ai" brings PyTorch, with its CUDA libraries. Empty leaves them out.
ARG EXTRAS=ai
RUN /opt/metaphase/bin/pip install --no-cache-dir --constraint requirements.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim-bookworm
# A new volume takes its owner from these folders.
RUN useradd --uid 10001 --user-group --create-home metaphase \
    && install --directory --owner metaphase --group metaphase --mode 700 /data /backups
COPY --from=build /opt/metaphase /opt/metaphase
ENV PATH=/opt/metaphase/bin:$PATH \
    METAPHASE_DATA=/data \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /home/metaphase
EXPOSE 8000
CMD ["metaphase", "serve", "--host", "0.0.0.0", "--port", "8000"]
