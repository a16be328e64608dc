# One Xavier NX as a node, as under k3s: a single pod on its own store. For an Orin, change the image of Triton.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: irisdex
resources: [board.yaml]
components: [../../common]
configMapGenerator:
  - name: settings
    literals:
      - IRISDEX_LOG_FORMAT=json
      - IRISDEX_STORE=/data
      - IRISDEX_TRITON=127.0.0.1:8001
      - IRISDEX_MASTER_KEY_FILE=/secrets/master/value
      - IRISDEX_ADMIN_KEY_FILE=/secrets/admin/value
