//! What all calls keep, as annotations to paste.

use itertools::Itertools;

use super::interval::Bound;
use super::value::Value;
use super::{Analyser, grow};
use crate::findings::Inferred;
use crate::model::{MethodId, Owner, Place, Routine, Type};

impl Analyser<'_> {
    /// What `value` says about `name`. A number's bound is rounded to a sign, which other calls can
    /// keep too.
    fn fact(&self, name: &str, ty: &Type, value: &Value) -> Option<String> {
        let zero = Bound::of(0);
        match (ty, value) {
            (Type::Object(_) | Type::Future(_), Value::Reference(references))
                if !references.has_null =>
            {
                Some(format!("{name} != null"))
            }
            (Type::Int | Type::Rat, Value::Number(range)) if range.low >= zero => {
                Some(format!("{name} {} 0", if range.low > zero { ">" } else { ">=" }))
            }
            (_, Value::Data(data))
                if !data.size.has_zero() && Some(data.ty) == self.model.standard_data("List") =>
            {
                Some(format!("{name} != Nil"))
            }
            _ => None,
        }
    }

    fn annotation(
        &self,
        kind: &str,
        facts: Vec<String>,
        owner: String,
        place: Place,
    ) -> Option<Inferred> {
        (!facts.is_empty() && !self.model.files[place.file].is_library).then(|| Inferred {
            location: self.model.locate(place),
            owner,
            annotation: Some(format!("[Spec: {kind}({})]", facts.join(" && "))),
        })
    }

    /// The contract of a method of an interface, or of one that is in none.
    fn contract(&self, id: MethodId) -> [Option<Inferred>; 2] {
        let (model, method) = (self.model, &self.model.methods[id]);
        let (mut arguments, mut result) = (vec![Value::Empty; method.frame.arity], Value::Empty);
        for callee in
            model.classes.ids().filter_map(|class| model.dispatch(class, id)).map(Routine::Method)
        {
            if let Some(values) = self.inputs.get(&callee).and_then(|inputs| inputs.values.as_ref())
            {
                grow(&mut arguments, values, Value::join);
            }
            result =
                self.outputs.get(&callee).iter().fold(result, |sum, more| sum.join(&more.first()));
        }
        let asked = method.frame.locals.iter().zip(&arguments);
        let asked = asked.filter_map(|(local, value)| self.fact(&local.name, &local.ty, value));
        let promised = self.fact("result", &method.result, &result);

        [("Requires", asked.collect_vec()), ("Ensures", Vec::from_iter(promised))]
            .map(|(kind, facts)| self.annotation(kind, facts, model.method_name(id), method.place))
    }

    pub fn contracts(&self) -> Vec<Inferred> {
        let model = self.model;
        let classes = model.classes.entries().filter(|(_, class)| class.requires.is_empty());
        let creations = classes.filter_map(|(id, class)| {
            let values = self.inputs.get(&Routine::Init(id))?.values.as_ref()?;
            let facts = class.fields.iter().zip(values);
            let facts = facts.filter_map(|(field, value)| self.fact(&field.name, &field.ty, value));
            let owner = format!("{}.{}", class.name.module, class.name.unqualified);
            self.annotation("Requires", facts.collect(), owner, class.keyword)
        });
        let methods = model.methods.entries().filter(|(_, method)| {
            method.contract.requires.is_empty()
                && (matches!(method.owner, Owner::Interface(_)) || method.implements.is_empty())
        });
        creations.chain(methods.flat_map(|(id, _)| self.contract(id)).flatten()).collect()
    }
}
