# docker build -t abreast .                    for CPUs
# docker build -t abreast --target gpu .       for NVIDIA GPUs

# The full image has the C compiler that the kernels need.
FROM python:3.11 AS build-cpu
COPY . /src
RUN python -m venv --without-pip /opt/abreast \
 && pip --python /opt/abreast install "/src[postgresql,voice]"

# The two runtimes install the same module. The extras bring CUDA and cuDNN, so the host needs only a driver.
# CUDA's major version is named, to match NVIDIA_REQUIRE_CUDA below.
FROM build-cpu AS build-gpu
RUN pip --python /opt/abreast uninstall --yes onnxruntime \
 && pip --python /opt/abreast install "onnxruntime-gpu[cuda,cudnn]>=1.27" "nvidia-cuda-runtime==13.*"

FROM python:3.11-slim AS runtime
# For models and recognizers, and for recorded talks. Any user may write, so that `docker run --user` works too.
RUN install -d -m 1777 /models /talks
VOLUME /models /talks
ENV PATH=/opt/abreast/bin:$PATH \
    HOME=/models \
    ORT_DISABLE_TELEMETRY=1 \
    HF_HOME=/models/hub \
    ABREAST_CACHE=/models/bundles \
    ABREAST_DATABASE=sqlite:////talks/talks.sqlite \
    ABREAST_HOST=0.0.0.0 \
    ABREAST_PORT=8000
USER 65534:65534
EXPOSE 8000
# The first start downloads and exports the model, and any that are to be preloaded.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m \
    CMD python -c "import httpx; httpx.get('http://127.0.0.1:$ABREAST_PORT/readyz', trust_env=False).raise_for_status()"
ENTRYPOINT ["abreast"]
CMD ["serve"]

FROM runtime AS gpu
COPY --from=build-gpu /opt/abreast /opt/abreast
ENV ABREAST_DEVICE=cuda \
    NVIDIA_REQUIRE_CUDA="cuda>=13.0" \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM runtime AS cpu
COPY --from=build-cpu /opt/abreast /opt/abreast
