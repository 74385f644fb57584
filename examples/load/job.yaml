# A load test in four shards. See "More than one machine" in docs/load.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: apigenie-load
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 0 # a shard that fails is not run again, and does not stop the others
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, fsGroup: 65532}
      containers:
        - name: shard
          image: apigenie # where you pushed the image of the Dockerfile
          command: [sh, -c]
          args:
            - >-
              shard=$((JOB_COMPLETION_INDEX + 1));
              exec apigenie load "$TEST/orders.http" --var "broker=$BROKER" --shard "$shard/4" --start-at "$START_AT"
              --report "json=$RESULTS/shard-$shard.json" --metrics 0.0.0.0:9464
          envFrom:
            - configMapRef: {name: apigenie-run} # BROKER and START_AT
          env:
            - {name: TEST, value: /test}
            - {name: RESULTS, value: /results}
          ports:
            - {name: metrics, containerPort: 9464}
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 512Mi} # and no limit on cpu, whose throttling would show as latency
          volumeMounts:
            - {name: test, mountPath: /test, readOnly: true}
            - {name: results, mountPath: /results}
      volumes:
        - name: test
          configMap: {name: apigenie-test}
        - name: results
          persistentVolumeClaim: {claimName: apigenie-results} # ReadWriteMany
