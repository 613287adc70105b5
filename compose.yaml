# docker compose up                                the synthetic slide, on http://localhost:8000
# FORESLIDE_SLIDES=/srv/slides docker compose up   your slides, read-only
# docs/containers.md has the other variables.
name: foreslide

services:
  foreslide:
    build: .
    ports:
      - "127.0.0.1:${FORESLIDE_PORT:-8000}:8000"
    env_file: [{ path: foreslide.env, required: false }]
    environment:
      # The port is published on loopback only. For other machines, use deploy/compose.yaml.
      FORESLIDE_ALLOW_UNAUTHENTICATED: "true"
      FORESLIDE_PATHS: ${FORESLIDE_SOURCES:-${FORESLIDE_SLIDES:+/slides}}
      FORESLIDE_TOKEN:
      FORESLIDE_ALLOW_ORIGIN:
      FORESLIDE_RECORD: ${FORESLIDE_RECORDING:+/var/lib/foreslide/recordings}
      FORESLIDE_MODEL: ${FORESLIDE_MODEL_NAME:+/var/lib/foreslide/models/${FORESLIDE_MODEL_NAME}}
    volumes:
      - ${FORESLIDE_SLIDES:-no-slides}:/slides:ro
      - data:/var/lib/foreslide
      - cache:/var/cache/foreslide
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  # docker compose run --rm tools train recordings --out models/ours.json
  tools:
    profiles: [tools]
    build: { context: ., target: train }
    volumes: ["data:/var/lib/foreslide"]
    network_mode: none
    cap_drop: [ALL]

volumes:
  data:
  cache:
  no-slides:
