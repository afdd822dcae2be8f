asyncapi: 3.0.0
info:
  title: Hailer's notifications
  version: 0.1.0
  description: |
    What Hailer puts on a broker: CloudEvents 1.0 in structured JSON, at least once.
    That is the default shape; shapes.md has the others, and the headers that any may have.

    These are the default addresses. A broker's `prefix` goes before each, as one more segment.
    A drill has the segment `drills` after the prefix, and never uses a live address.

    The schema `answer` is what a unit sends back, to an inlet whose address you choose.
  license: { name: MIT OR Apache-2.0 }
defaultContentType: application/cloudevents+json

servers:
  rabbitmq:
    { host: "127.0.0.1:5672", protocol: amqp, description: Routing keys on the topic exchange `hailer`. }
  kafka: { host: "127.0.0.1:9092", protocol: kafka, description: Topics. }
  nats: { host: "127.0.0.1:4222", protocol: nats, description: Subjects of the JetStream stream `hailer`. }
  mqtt: { host: "127.0.0.1:1883", protocol: mqtt, protocolVersion: "5", description: "Topics, at QoS 1." }
  activemq: { host: "127.0.0.1:61616", protocol: stomp, description: "Queues, also read by AMQP 1.0 or OpenWire." }

channels:
  alertsByRecipient:
    address: alerts.{tier}.{recipient}
    description: With `delivery = "each"`.
    servers: [$ref: "#/servers/rabbitmq", $ref: "#/servers/nats"]
    parameters: &tierAndRecipient
      tier: { $ref: "#/components/parameters/tier" }
      recipient: { $ref: "#/components/parameters/recipient" }
    messages: &alert
      alert: { $ref: "#/components/messages/alert" }
  alertsByTier:
    address: alerts.{tier}
    description: |
      With `delivery = "batch"`; and with `"each"` on Kafka, where the key is the recipient, and on
      ActiveMQ, where the property `recipient` is.
    servers:
      [$ref: "#/servers/rabbitmq", $ref: "#/servers/nats", $ref: "#/servers/kafka", $ref: "#/servers/activemq"]
    parameters: &tier
      tier: { $ref: "#/components/parameters/tier" }
    messages: *alert
  mqttAlertsByRecipient:
    address: alerts/{tier}/{recipient}
    description: With `delivery = "each"`.
    servers: [$ref: "#/servers/mqtt"]
    parameters: *tierAndRecipient
    messages: *alert
  mqttAlertsByTier:
    address: alerts/{tier}
    description: With `delivery = "batch"`.
    servers: [$ref: "#/servers/mqtt"]
    parameters: *tier
    messages: *alert
  dispatchByUnit:
    address: dispatch.{recipient}
    servers: [$ref: "#/servers/rabbitmq", $ref: "#/servers/nats", $ref: "#/servers/activemq"]
    parameters: &recipient
      recipient: { $ref: "#/components/parameters/recipient" }
    messages: &order
      order: { $ref: "#/components/messages/order" }
      inbound: { $ref: "#/components/messages/inbound" }
  mqttDispatchByUnit:
    address: dispatch/{recipient}
    servers: [$ref: "#/servers/mqtt"]
    parameters: *recipient
    messages: *order
  kafkaDispatch:
    address: dispatch
    description: The key is the unit or facility.
    servers: [$ref: "#/servers/kafka"]
    messages: *order
  eventsByRecipient:
    address: events.{recipient}
    description: Only where events, or positions on the broker, are turned on.
    servers: [$ref: "#/servers/rabbitmq", $ref: "#/servers/nats"]
    parameters: *recipient
    messages: &news
      reading: { $ref: "#/components/messages/reading" }
      position: { $ref: "#/components/messages/position" }
  mqttEventsByRecipient:
    address: events/{recipient}
    servers: [$ref: "#/servers/mqtt"]
    parameters: *recipient
    messages: *news
  events:
    address: events
    description: The key, or the property `recipient`, is the subscriber.
    servers: [$ref: "#/servers/kafka", $ref: "#/servers/activemq"]
    messages: *news

operations:
  sendAlertsByRecipient: { action: send, channel: { $ref: "#/channels/alertsByRecipient" } }
  sendAlertsByTier: { action: send, channel: { $ref: "#/channels/alertsByTier" } }
  sendMqttAlertsByRecipient: { action: send, channel: { $ref: "#/channels/mqttAlertsByRecipient" } }
  sendMqttAlertsByTier: { action: send, channel: { $ref: "#/channels/mqttAlertsByTier" } }
  sendDispatchByUnit: { action: send, channel: { $ref: "#/channels/dispatchByUnit" } }
  sendMqttDispatchByUnit: { action: send, channel: { $ref: "#/channels/mqttDispatchByUnit" } }
  sendKafkaDispatch: { action: send, channel: { $ref: "#/channels/kafkaDispatch" } }
  sendEventsByRecipient: { action: send, channel: { $ref: "#/channels/eventsByRecipient" } }
  sendMqttEventsByRecipient: { action: send, channel: { $ref: "#/channels/mqttEventsByRecipient" } }
  sendEvents: { action: send, channel: { $ref: "#/channels/events" } }

components:
  parameters:
    tier:
      enum: [high, medium, low]
    recipient:
      description: A subscriber's or facility's id, with each byte outside `A-Z a-z 0-9 _ -` as `%XX`.

  messages:
    alert:
      summary: A warning, a new version of it, or its end.
      payload:
        allOf:
          - $ref: "#/components/schemas/event"
          - properties:
              type: { enum: [hailer.alert, hailer.update, hailer.cancel] }
              data: { $ref: "#/components/schemas/warning" }
    order:
      summary: A unit is sent to an incident, or is no longer wanted there.
      payload:
        allOf:
          - $ref: "#/components/schemas/event"
          - properties:
              type: { enum: [hailer.assignment, hailer.stand-down] }
              data: { $ref: "#/components/schemas/order" }
    inbound:
      summary: A unit is bringing a patient to this facility, has arrived, or is no longer coming.
      payload:
        allOf:
          - $ref: "#/components/schemas/event"
          - properties:
              type: { const: hailer.inbound }
              data: { $ref: "#/components/schemas/inbound" }
    reading:
      summary: An event that the recipient subscribes to.
      payload:
        allOf:
          - $ref: "#/components/schemas/event"
          - properties:
              type: { const: hailer.event }
              data: { $ref: "#/components/schemas/reading" }
    position:
      summary: Where a member of the recipient's scope is, or that they may no longer be seen.
      payload:
        allOf:
          - $ref: "#/components/schemas/event"
          - properties:
              type: { enum: [hailer.position, hailer.position-ended] }
              data: { $ref: "#/components/schemas/position" }

  schemas:
    event:
      type: object
      required: [specversion, id, source, type, subject, time, data]
      properties:
        specversion: { const: "1.0" }
        id: { type: string, description: The same for a repeat of this very message. }
        source: { type: string, pattern: ^/hailer/, description: The installation. }
        type: { type: string }
        subject: { type: string, description: "The id of the alert or incident, `INCIDENT/UNIT`, the number of the event, or `positions/MEMBER`." }
        time: { type: string, format: date-time, description: When this version was accepted. }
        traceparent: { type: string, description: The W3C trace context of the request that caused it. }
        tracestate: { type: string }
        data: { type: object }
    version:
      type: integer
      minimum: 1
      description: Ignore one below the highest that you have seen for this source and subject.
    recipients:
      type: array
      minItems: 1
      maxItems: 1000
      items: { type: string }
    warning:
      type: object
      required: [version, tier, recipients, hazard, language, headline, expires, drill]
      properties:
        version: { $ref: "#/components/schemas/version" }
        tier: { enum: [high, medium, low] }
        recipients: { $ref: "#/components/schemas/recipients" }
        hazard: { type: string }
        topic: { type: string, description: "The hazard's path, such as `natural/flooding`." }
        scopes: { type: array, items: { type: string }, description: Those that the alert is limited to. }
        language: { type: string, description: The language of this message's texts. }
        headline: { type: string }
        instruction: { type: string }
        short_text: { type: string, description: For a text message. }
        description: { type: string }
        expires: { type: string, format: date-time }
        drill: { type: boolean }
        attributes: { type: object, description: The alert's own. }
        block: { type: string, description: "The name of the block that they are in, or were in." }
        severity: { enum: [extreme, severe, moderate, minor, unknown] }
        starts: { type: string, format: date-time, description: When the hazard begins. }
        affected: { type: boolean, description: "Only in an update. If false, the alert no longer applies to them." }
        reason: { enum: [all-clear, error, replaced, ended], description: Only in a cancel. }
        resend: { type: integer, minimum: 1, description: "An operator has sent this version again, to those whom it had not reached. Pass it on." }
        replaced_by: { type: string, description: "With the reason `replaced`, the alert that takes its place." }
        contacts: &contacts
          type: object
          description: By recipient, the kinds of contact that the broker's `include_contact` names.
          additionalProperties: { type: object, additionalProperties: { type: string } }
    order:
      type: object
      required: [version, recipients, id, service, state, answer_by, at, needs, priority, drill]
      properties:
        version: { $ref: "#/components/schemas/version" }
        recipients: { $ref: "#/components/schemas/recipients" }
        id: { type: string, description: The incident. }
        service: { type: string }
        state:
          enum: [offered, accepted, arrived, transporting, cleared, declined, timed-out, released]
          description: This unit's. Only `offered` asks for an answer; in a stand-down it is the reason.
        answer_by: { type: string, format: date-time }
        at: &point
          type: object
          required: [lat, lon]
          properties: { lat: { type: number }, lon: { type: number } }
        needs: { type: object, additionalProperties: { type: integer }, description: Units by service. }
        priority: { type: integer, minimum: 1, maximum: 9, description: 1 is the most urgent. }
        nature: { type: string }
        address: { type: string }
        notes: { type: string }
        capabilities: { type: [array, object], description: "A list, or a list for each service." }
        received_at: { type: string, format: date-time, description: "When the call came, if that was given." }
        diverted_from: { type: string, description: The incident that the unit was taken from. }
        diverted_to: { type: string, description: "In a stand-down, the incident that the unit is taken for." }
        for_agency: { type: string, description: The neighbouring agency that the unit is lent to. }
        drill: { type: boolean }
        contacts: *contacts
    inbound:
      type: object
      required: [version, recipients, id, unit, service, state, priority, drill]
      properties:
        version: { $ref: "#/components/schemas/version" }
        recipients: { $ref: "#/components/schemas/recipients" }
        id: { type: string, description: The incident. }
        unit: { type: string }
        service: { type: string }
        state:
          enum: [inbound, arrived, redirected, cleared, released]
          description: With the last three, the unit is no longer expected.
        priority: { type: integer, minimum: 1, maximum: 9, description: 1 is the most urgent. }
        nature: { type: string }
        due_at: { type: string, format: date-time, description: Only while it is `inbound`. }
        drill: { type: boolean }
        contacts: *contacts
    answer:
      type: object
      description: Plain JSON, and no CloudEvent.
      required: [incident, answer]
      additionalProperties: false
      properties:
        incident: { type: string }
        unit: { type: string, description: "Required, unless the inlet's address names the sender." }
        answer: { enum: [accept, decline, arrive, transport, arrive-destination, clear] }
        at: { type: string, format: date-time, description: When it really happened. }
        destination: { type: string, description: "A facility's id, with `transport` or `arrive-destination`." }
    reading:
      type: object
      required: [version, recipients, id, topic, source, time, importance]
      properties:
        version: { $ref: "#/components/schemas/version" }
        recipients: { $ref: "#/components/schemas/recipients" }
        id: { type: string, description: Unique within its source. }
        topic: { type: string }
        source: { type: string }
        time: { type: string, format: date-time }
        sequence: { type: integer }
        attributes: { type: object }
        quality: { type: object }
        place: *point
        importance: { enum: [low, normal, high] }
        scopes: { type: array, items: { type: string }, description: Those that it is limited to. }
        inherited_scopes:
          type: array
          items: { type: array, items: { type: string } }
          description: Further such lists, from its topic or the events that a rule made it of.
        contacts: *contacts
    position:
      type: object
      required: [version, recipients, id]
      properties:
        version: { $ref: "#/components/schemas/version" }
        recipients: { $ref: "#/components/schemas/recipients" }
        id: { type: string, description: The member. The fields below are absent when their position ends. }
        lat: { type: number }
        lon: { type: number }
        at: { type: string, format: date-time }
        accuracy_m: { type: [number, "null"] }
        purpose: { enum: [team-map, dispatch] }
        contacts: *contacts
