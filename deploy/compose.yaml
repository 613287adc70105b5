# Replicas behind nginx, with TLS and HTTP/2. docs/deployment.md lists the variables.
name: foreslide-site

services:
  foreslide:
    build: ..
    environment:
      FORESLIDE_TOKEN: ${FORESLIDE_TOKEN:?set it to a long random secret}
      FORESLIDE_ALLOW_HOST: ${FORESLIDE_ALLOW_HOST:?set it to the name in your certificate}
      FORESLIDE_ALLOW_ORIGIN: ${FORESLIDE_ALLOW_ORIGIN:-}
      FORESLIDE_PATHS: ${FORESLIDE_SLIDES:+/slides}
    volumes:
      - ${FORESLIDE_SLIDES:-no-slides}:/slides:ro
      - kernel:/var/cache/foreslide
    deploy:
      replicas: ${FORESLIDE_REPLICAS:-2}
      resources:
        limits:
          memory: 2g
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  proxy:
    image: nginx:1.28-alpine
    command: [nginx, -p, /var/cache/nginx, -c, /etc/foreslide/nginx.conf]
    ports:
      - "${FORESLIDE_HTTPS_PORT:-443}:8443"
    volumes:
      - ./nginx.conf:/etc/foreslide/nginx.conf:ro
      - ./replicas.conf:/etc/foreslide/replicas.conf:ro
      - ${FORESLIDE_TLS:?set it to a folder that holds cert.pem and key.pem}:/etc/foreslide/tls:ro
    ulimits:
      nofile: 65536
    depends_on:
      foreslide:
        condition: service_healthy
    restart: unless-stopped

volumes:
  kernel:
  no-slides:
