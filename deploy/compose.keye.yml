# For galleries with the keye recipe, whose DenseNet weights are downloaded once from Hugging Face.
x-downloading: &downloading
  networks: [downloads]
  volumes: [downloads:/downloads]

services:
  trainer: *downloading
  models:
    <<: *downloading
    environment: {IRISDEX_RECIPES: keye}

networks:
  downloads:

volumes:
  downloads:
