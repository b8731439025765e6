FROM python:3.11-slim

WORKDIR /app
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && useradd --create-home grower \
    && install --directory --owner grower /data

USER grower
ENV POMARIUM_DATA=/data NUMBA_CACHE_DIR=/data/compiled
VOLUME /data
EXPOSE 8501
ENTRYPOINT ["pomarium"]
CMD ["serve", "--host", "0.0.0.0"]
