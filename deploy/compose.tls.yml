# Serves HTTPS on every interface, with tls/certificate.pem and tls/key.pem. The user 10001 must be able to read both.
services:
  gateway:
    command:
      - serve
      - gateway
      - --host=0.0.0.0
      - --port=8000
      - --monitor-port=9100
      - --tls-certificate=/tls/certificate.pem
      - --tls-key=/tls/key.pem
    ports: !override ["${IRISDEX_PORT:-8443}:8000"]
    volumes: ["${IRISDEX_TLS:-./tls}:/tls:ro"]
