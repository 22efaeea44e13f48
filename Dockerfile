# One image for the site and for every worker, on a CPU or a GPU: torch's wheels bring their own CUDA libraries.
# PyAV's wheel carries FFmpeg with x264, which is GPL code. Whoever passes a built image on must meet the GPL's terms.
FROM python:3.11-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1

# The dependencies take gigabytes and seldom change, so they have a layer of their own.
COPY requirements.txt /source/
RUN pip install --requirement /source/requirements.txt
COPY . /source
RUN pip install "/source[cluster]" \
    && useradd --uid 1000 --create-home trocar \
    && install --directory --owner trocar --mode 700 /data

USER trocar
WORKDIR /home/trocar
ENV TROCAR_DATA=/data
EXPOSE 8000
CMD ["trocar", "serve", "--host", "0.0.0.0"]
