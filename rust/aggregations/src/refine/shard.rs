//! A shard's part in a later round: it collects what the questions need, and nothing else.

use foldhash::HashSet;

use crate::collector::{Collectors, Node};
use crate::messages::{Ask, Questions, Replies};
use crate::spec::Spec;
use crate::{Aggregations, Result, Target};

impl Aggregations {
    /// `target` must be the one that [`Self::collect`] was given.
    pub fn reply(&self, target: &Target, questions: &Questions) -> Result<Replies> {
        let needed = needed(&self.nodes, questions);
        let list = self.run(target, Some(&needed), |top: &mut Collectors| {
            let mut list = Vec::with_capacity(questions.list.len());
            for question in &questions.list {
                let (mut collectors, mut owner) = (&mut *top, 0);
                for (place, key) in &question.location.path {
                    (collectors, owner) = collectors.0[*place].below(owner, key)?;
                }
                let terms = &mut collectors.0[question.location.place];
                list.push((
                    question.id,
                    terms.reply(owner, &question.ask, questions.bytes_per_key)?,
                ));
            }
            Ok(list)
        })?;
        Ok(Replies { list })
    }
}

/// The aggregations around each `terms` that is asked, and those below it that the reply shows.
fn needed(top: &[Node], questions: &Questions) -> HashSet<*const Node> {
    fn add_all(node: &Node, needed: &mut HashSet<*const Node>) {
        needed.insert(node);
        node.children.iter().for_each(|child| add_all(child, needed));
    }
    let mut needed = HashSet::<*const Node>::default();
    for question in &questions.list {
        let mut nodes = top;
        for (place, _) in &question.location.path {
            needed.insert(&nodes[*place]);
            nodes = &nodes[*place].children;
        }
        let node = &nodes[question.location.place];
        needed.insert(node);
        let Spec::Terms(terms) = &node.named.spec else { continue };
        for (place, child) in node.children.iter().enumerate() {
            if matches!(question.ask, Ask::Buckets(_)) || terms.order.reads(place) {
                add_all(child, &mut needed);
            }
        }
    }
    needed
}
