# The schemas of specs for which an object must be made up, by what makes each hard.
oneOf:
  properties: {git: {type: string}, oci: {type: string}, other: {type: string}}
  oneOf: [{required: [git, other], not: {required: [other]}}, {required: [oci]}]
bounds:
  required: [ratio, step, code, hosts, labels]
  properties:
    ratio: {type: number, minimum: 0, maximum: 1, exclusiveMinimum: true, exclusiveMaximum: true}
    step: {type: integer, minimum: 7, multipleOf: 5}
    code: {type: string, pattern: "^[A-F]+-[0-9]+$", minLength: 12}
    hosts: {type: array, minItems: 3, x-kubernetes-list-type: set, items: {type: string}}
    labels: {type: object, minProperties: 2, additionalProperties: {type: string}}
exactlyOne:
  properties: {chart: {type: string}, chartRef: {type: object, required: [name], properties: {name: {type: string}}}}
  x-kubernetes-validations: [{rule: "has(self.chart) != has(self.chartRef)", message: choose one source}]
fieldForEnum:
  required: [type]
  properties: {type: {type: string, enum: [S3, GCS]}, s3: {type: object}, gcs: {type: object}}
  x-kubernetes-validations:
    - {rule: "self.type == 'S3' ? has(self.s3) : !has(self.s3)", message: the settings must fit the type, fieldPath: .s3}
severalAtOnce:
  properties: {user: {type: string}, password: {type: string}, accepted: {type: boolean}}
  x-kubernetes-validations:
    - {rule: "has(self.user) && has(self.password)"}
    - {rule: "has(self.accepted) && self.accepted", messageExpression: "'the licence is not ' + 'agreed to'"}
itemsOfList:
  required: [terms]
  properties:
    terms:
      type: array
      maxItems: 5
      items: {type: object, properties: {id: {type: string, maxLength: 30}, alias: {type: string, maxLength: 30}}}
      x-kubernetes-validations:
        - {rule: "self.size() != 0", message: cannot be empty}
        - {rule: "self.all(x, has(x.id) || has(x.alias))", message: each needs something}
textAndNumbers:
  required: [url, low, high]
  properties:
    url: {type: string, maxLength: 99, x-kubernetes-validations: [{rule: "self.startsWith('oci://')", message: wrong scheme}]}
    low: {type: integer, x-kubernetes-validations: [{rule: "self > 100"}]}
    high: {type: integer}
  x-kubernetes-validations: [{rule: "self.high >= 500", message: too small}]
