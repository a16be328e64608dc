# Matching in two shards. For more, add a service for each, and name it in the list.
x-sharded: &sharded
  environment:
    IRISDEX_MATCHING: matching:50055;matching-1:50055

services:
  gateway: *sharded
  worker: *sharded
  trainer: *sharded
  tools: *sharded
  matching:
    environment: {IRISDEX_SHARD: 0/2}
  matching-1:
    extends: {file: docker-compose.yml, service: matching}
    environment: {IRISDEX_SHARD: 1/2}
