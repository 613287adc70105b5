# Replicas behind nginx, with TLS and HTTP/2. docs/containers.md lists the variables.
name: foreslide-site

x-access: &access
  FORESLIDE_TOKEN: ${FORESLIDE_TOKEN:?set it to a long random secret}
  FORESLIDE_ALLOW_HOST: ${FORESLIDE_ALLOW_HOST:?set it to the name in your certificate}
  FORESLIDE_ALLOW_ORIGIN:

x-replica: &replica
  build: ..
  env_file: [{ path: foreslide.env, required: false }]
  mem_limit: 2g
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  # The page, tiles and annotations.
  foreslide:
    <<: *replica
    scale: ${FORESLIDE_REPLICAS:-2}
    cpus: ${FORESLIDE_CPUS:-2}
    environment:
      <<: *access
      FORESLIDE_TILES_ONLY: "true"
      FORESLIDE_PATHS: ${FORESLIDE_SOURCES:-${FORESLIDE_SLIDES:+/slides}}
    volumes:
      - ${FORESLIDE_SLIDES:-no-slides}:/slides:ro
      - data:/var/lib/foreslide
      - cache:/var/cache/foreslide

  predictions:
    <<: *replica
    scale: ${FORESLIDE_PREDICTION_REPLICAS:-2}
    cpus: ${FORESLIDE_CPUS:-2}
    environment:
      <<: *access
      FORESLIDE_PREDICT_ONLY: "true"
      FORESLIDE_RECORD: ${FORESLIDE_RECORDING:+/var/lib/foreslide/recordings}
      FORESLIDE_MODEL: ${FORESLIDE_MODEL_NAME:+/var/lib/foreslide/models/${FORESLIDE_MODEL_NAME}}
    volumes:
      - data:/var/lib/foreslide
      - cache:/var/cache/foreslide

  tools:
    profiles: [tools]
    build: { context: .., target: train }
    volumes: ["data:/var/lib/foreslide"]
    network_mode: none
    cap_drop: [ALL]

  proxy:
    image: nginx:1.28-alpine
    command: [nginx, -p, /var/cache/nginx, -c, /etc/foreslide/nginx.conf]
    ports:
      - "${FORESLIDE_HTTPS_PORT:-443}:8443"
    volumes:
      - ./nginx.conf:/etc/foreslide/nginx.conf:ro
      - ./replicas.conf:/etc/foreslide/replicas.conf:ro
      - ./predictors.conf:/etc/foreslide/predictors.conf:ro
      - ${FORESLIDE_TLS:?set it to a folder that holds cert.pem and key.pem}:/etc/foreslide/tls:ro
    ulimits:
      nofile: 65536
    depends_on:
      foreslide: { condition: service_healthy }
      predictions: { condition: service_healthy }
    restart: unless-stopped

volumes:
  data:
  cache:
  no-slides:
