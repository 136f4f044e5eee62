//! Batches that are written on another node.

use fastrand::Rng;
use shoal_shard::{Batch, ItemResult, Outcome, Runtime, Settings};

use crate::for_seeds;
use crate::subject::Subject;

fn write(batch: &mut Batch, subject: &Subject, positions: &[u32]) {
    assert!(
        Runtime::inline(1 << 20).write(batch, &[(subject.shard(), positions)], true).is_empty()
    );
}

#[test]
fn an_exported_batch_gives_the_results_of_a_local_one() {
    for_seeds(5, |seed| {
        let mut rng = Rng::with_seed(seed);
        let [here, there] = [(); 2].map(|()| Subject::create(Settings::default()));
        let mut body: String =
            (0..80).map(|_| here.model.random_request(&mut rng).bulk_lines()).collect();
        body += "{\"update\":{\"_id\":\"a\",\"routing\":\"r\",\"_source\":\"n\"}}\n";
        body += "{\"doc\":{\"n\":1,\"text\":\"unseen\"},\"doc_as_upsert\":true}\n";
        let [mut local, mut remote] = [(); 2].map(|()| Batch::from_bulk(body.clone()).unwrap());
        let positions: Vec<_> = (0..=80).filter(|at| at % 5 != 1).collect();
        write(&mut local, &here, &positions);

        let exported = remote.export(&positions);
        assert!(Batch::from_export(exported[..exported.len() - 1].to_vec()).is_err());
        let mut arrived = Batch::from_export(exported).unwrap();
        write(&mut arrived, &there, &Vec::from_iter(0..positions.len() as u32));
        assert!(remote.import_results(&positions[1..], &arrived.export_results()).is_err());
        remote.import_results(&positions, &arrived.export_results()).unwrap();

        // The two shards note the time of a delete apart, so that part of a stamp is left out.
        let result = |batch: &Batch, position| match batch.result(position) {
            ItemResult::Done { outcome: Outcome { effect, stamp, source }, copies } => {
                let stamp = (stamp.version, stamp.seq_no, stamp.primary_term);
                format!("{effect:?} {stamp:?} {source:?} {copies}")
            }
            other => format!("{other:?}"),
        };
        (0..=80)
            .for_each(|position| assert_eq!(result(&remote, position), result(&local, position)));
        let ItemResult::Done { outcome, .. } = remote.result(80) else {
            panic!("the update failed")
        };
        assert_eq!(outcome.source.as_deref(), Some(br#"{"n":1}"#.as_slice()));
        assert_eq!(remote.item(80).operation.routing, Some("r"));
    });
}
