services:
  pomarium:
    build: .
    restart: unless-stopped
    ports:
      - "127.0.0.1:8501:8501" # This machine only: the dashboard has no login.
    environment:
      POMARIUM_HOST_NAMES: localhost,127.0.0.1
    volumes:
      - records:/data
      - ./inbox:/data/inbox # Make this folder first, so that it is yours and not root's.

volumes:
  records:
