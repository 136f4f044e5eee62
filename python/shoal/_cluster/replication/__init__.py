"""Primary-backup replication, by shipping the primary's translog in order.

Every copy's history is a run of sequence numbers without gaps, and two operations with the same
number and term are the same operation. So two histories agree up to some point and nowhere after
it, and their lists of terms tell where (`history`). Safety rests on three rules:

1. A write is acknowledged once every copy in `in_sync` holds it. A copy that does not is first
   taken out of `in_sync`, by a change that the state store accepts only in the primary's term.
2. Only a copy in `in_sync` becomes primary, and each promotion starts a term.
3. A replica takes operations only from the primary of the term that it knows, and discards only
   those past the point where it agrees with that primary. By 1 and 2, none was acknowledged.

A write starts in `primaries`. `primary` and `shipper` send it, and `replica` receives it. `copies`
applies the cluster state, and `slot` has what the roles share. A *ticket* identifies one assignment
of a copy to a node, as an allocation id does in Elasticsearch.
"""
