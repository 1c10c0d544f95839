kinds: [Bucket, Queue, Topic, Stream, Table]
