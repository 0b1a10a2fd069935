x-common: &common
  restart: always
  environment: {TZ: Europe/Zürich, DEBUG: no}
services:
  api:
    <<: *common
    image: shop/api:1.4
    ports: ["8080:80"]
    command: |
      migrate
      serve --port 80
  worker:
    <<: *common
    image: shop/worker:1.4
    since: 2024-03-01
