asyncapi: 3.0.0
info:
  title: Shop
  version: 1.0.0
defaultContentType: application/json

servers:
  local:
    host: localhost:9092
    protocol: kafka

channels:
  orders:
    address: shop.orders
    messages:
      order:
        $ref: '#/components/messages/Order'
    bindings:
      kafka:
        partitions: 3
  confirmations:
    address: shop.confirmations
    messages:
      confirmation:
        $ref: '#/components/messages/Confirmation'
    bindings:
      kafka:
        partitions: 3
  shipments:
    address: shipments
    messages:
      shipment:
        $ref: '#/components/messages/Shipment'
    bindings:
      kafka:
        topic: shop.shipments
        partitions: 3

operations:
  placeOrder:
    action: receive
    channel:
      $ref: '#/channels/orders'
    reply:
      channel:
        $ref: '#/channels/confirmations'
  announceShipment:
    action: send
    channel:
      $ref: '#/channels/shipments'

components:
  messageTraits:
    ofCustomer:
      correlationId:
        location: $message.header#/correlationId
      headers:
        type: object
        required: [correlationId]
        properties:
          correlationId:
            type: string
            format: uuid
          attempt:
            type: integer
      bindings:
        kafka:
          key:
            type: string
            pattern: ^cust-[0-9]+$

  schemas:
    Sku:
      type: string
      pattern: ^[A-Z]-[0-9]+$

  messages:
    Order:
      traits:
        - $ref: '#/components/messageTraits/ofCustomer'
      payload:
        type: object
        required: [sku]
        properties:
          sku:
            $ref: '#/components/schemas/Sku'
          quantity:
            type: integer
            minimum: 1
      examples:
        - payload: {sku: A-1, quantity: 2}
    Confirmation:
      traits:
        - $ref: '#/components/messageTraits/ofCustomer'
      payload:
        type: object
        required: [accepted, sku]
        properties:
          accepted:
            type: boolean
          sku:
            $ref: '#/components/schemas/Sku'
    Shipment:
      traits:
        - $ref: '#/components/messageTraits/ofCustomer'
      payload:
        type: object
        required: [sku, trackingId]
        properties:
          sku:
            $ref: '#/components/schemas/Sku'
          trackingId:
            type: string
