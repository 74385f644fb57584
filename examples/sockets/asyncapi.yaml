asyncapi: 3.0.0
info: {title: Chat, version: 1.0.0}
servers:
  socket: {host: "localhost:8090", protocol: ws}
  web: {host: "localhost:8090", protocol: http}
channels:
  room:
    address: /rooms/{room}
    servers: [{$ref: "#/servers/socket"}]
    parameters:
      room: {}
    messages:
      Say: {$ref: "#/components/messages/Say"}
      Said: {$ref: "#/components/messages/Said"}
  events:
    address: /events
    servers: [{$ref: "#/servers/web"}]
    messages:
      Said: {$ref: "#/components/messages/Said"}
operations:
  say:
    action: receive
    channel: {$ref: "#/channels/room"}
    messages: [{$ref: "#/channels/room/messages/Say"}]
    reply:
      channel: {$ref: "#/channels/room"}
      messages: [{$ref: "#/channels/room/messages/Said"}]
  announce:
    action: send
    channel: {$ref: "#/channels/events"}
components:
  messages:
    Say:
      correlationId: {location: "$message.payload#/id"}
      payload:
        type: object
        required: [id, text]
        properties:
          text: {type: string, minLength: 1}
    Said:
      correlationId: {location: "$message.payload#/id"}
      payload:
        type: object
        required: [id, room, text]
