asyncapi: 3.0.0
info: {title: Thermostats, version: 1.0.0}
servers:
  local: {host: "localhost:1883", protocol: mqtt}
channels:
  commands:
    address: rooms/{room}/set
    parameters:
      room: {enum: [kitchen, hall]}
    messages:
      SetTarget:
        payload:
          type: object
          required: [celsius]
          properties:
            celsius: {type: number, minimum: 5, maximum: 30}
  results:
    address: null
    messages:
      TargetSet:
        payload:
          type: object
          required: [celsius, heating]
          properties:
            celsius: {type: number}
            heating: {type: boolean}
operations:
  setTarget:
    action: receive
    channel: {$ref: "#/channels/commands"}
    bindings:
      mqtt: {qos: 2}
    reply:
      address: {location: "$message.header#/responseTopic"}
      channel: {$ref: "#/channels/results"}
