#!/bin/sh
# Enrol, identify, verify and erase over REST. See docs/from-an-app.md.
set -eu
api() {
    path=$1
    shift
    curl --silent --show-error --fail-with-body --write-out '\n' --header "Authorization: Bearer $IRISDEX_API_KEY" \
        "${IRISDEX_URL:-http://127.0.0.1:8000}/v1$path" "$@"
}

api /galleries --header 'Content-Type: application/json' --data '{"name": "curl-example"}'
api /galleries/curl-example/subjects --form-string id=ada --form image=@eyes/people/ada/1.jpg
api /galleries/curl-example/identify --form image=@eyes/probes/ada.jpg
api /galleries/curl-example/subjects/ada/verify --form image=@eyes/probes/stranger.jpg
api /galleries/curl-example/subjects/ada --request DELETE
api /galleries/curl-example --request DELETE
