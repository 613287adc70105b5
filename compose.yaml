# docker compose up                                the synthetic slide, on http://localhost:8000
# FORESLIDE_SLIDES=/srv/slides docker compose up   your slides, read-only
name: foreslide

services:
  foreslide:
    build: .
    ports:
      - "127.0.0.1:${FORESLIDE_PORT:-8000}:8000"
    environment:
      # The port is published on loopback only. For other machines, use deploy/compose.yaml.
      FORESLIDE_ALLOW_UNAUTHENTICATED: "true"
      FORESLIDE_PATHS: ${FORESLIDE_SLIDES:+/slides}
      FORESLIDE_TOKEN: ${FORESLIDE_TOKEN:-}
      FORESLIDE_ALLOW_ORIGIN: ${FORESLIDE_ALLOW_ORIGIN:-}
    volumes:
      - ${FORESLIDE_SLIDES:-no-slides}:/slides:ro
      - kernel:/var/cache/foreslide
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  kernel:
  no-slides:
