asyncapi: 3.0.0
info: {title: Help desk, version: 1.0.0}
channels:
  questions:
    address: desk.questions
    messages:
      Question:
        correlationId: {location: '$message.payload#/id'}
        payload: {type: object, required: [id], properties: {id: {type: string, format: uuid}}}
  answers:
    address: null
    messages:
      Answer: {correlationId: {location: '$message.header#/re'}, payload: {required: [text]}}
      Refusal: {correlationId: {location: '$message.header#/re'}, payload: {required: [reason]}}
  tickets:
    address: desk.tickets.{region}
    parameters: {region: {enum: [eu, us]}}
    messages:
      Opened: {payload: {required: [type], properties: {type: {const: opened}}}}
      Closed: {headers: {required: [ce.type], properties: {ce.type: {const: closed}}}}
  lookups:
    address: desk.lookups
    messages:
      Lookup: {correlationId: {location: '$message.header#/lookup.id'}}
  found:
    address: null
    messages:
      Found:
        correlationId: {location: '$message.payload#/for'}
        payload: {properties: {for: {type: integer}}}
  audit:
    address: desk.audit
    messages:
      Entry: {payload: {type: record, name: Entry, fields: []}}
  notes:
    address: null
    messages: {Note: {}}
operations:
  ask:
    summary: Answers a question.
    action: receive
    channel: {$ref: '#/channels/questions'}
    reply:
      address: {location: '$message.header#/replyTo'}
      channel: {$ref: '#/channels/answers'}
  announce: {action: send, channel: {$ref: '#/channels/tickets'}}
  lookUp:
    action: send
    channel: {$ref: '#/channels/lookups'}
    reply:
      address: {location: '$message.payload#/reply to'}
      channel: {$ref: '#/channels/found'}
  record: {action: send, channel: {$ref: '#/channels/audit'}}
