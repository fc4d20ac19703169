# One image for the MLflow server, the Dask scheduler, its workers and the studies.
FROM python:3.11-slim

# LightGBM needs OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*

COPY . /opt/stackstudy
RUN pip install --no-cache-dir --constraint /opt/stackstudy/constraints.txt "/opt/stackstudy[dask,postgres]" "mlflow[auth]"

# A new named volume takes its owner from the folder that it covers.
RUN useradd --create-home --uid 1000 stackstudy && install -d -o stackstudy -g stackstudy /srv/artifacts
USER stackstudy
WORKDIR /home/stackstudy
CMD ["stackstudy", "--help"]
