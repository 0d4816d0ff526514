"""Whether a mode of delivery, in a chart's own words, was a vaginal birth.

One word never decides: "caesarean after failed vaginal delivery" and "vaginal after caesarean" share theirs. Every word
must be known, and the whole must have one of the forms below.
"""

import re

_FILLER = ""
_PHRASES = {
    "<caesarean>": "caesarean,cesarean,caesarian,cesarian,section,c section,csection,c s,cs,lscs,lucs,"
    "ltcs,pltcs,rltcs,elcs,emcs,ellscs,emlscs,pcs,rcs,ercs,ercd,cbac",
    "<kind>": "primary,secondary,repeat,rpt,elective,emergency,emergent,urgent,planned,unplanned,scheduled,unscheduled,"
    "intrapartum,prelabor,prelabour,low transverse,low vertical,low segment,lower segment,lower uterine segment,"
    "classical,category 1,category 2,category 3,category 4,cat 1,cat 2,cat 3,cat 4",
    "<vaginal>": "vaginal,vag,vaginally,svd,nsvd,nvd,svb,nvb,vd,ovd,avd,vavd,favd,vbac,spontaneous,"
    "water birth,waterbirth",
    "<forceps>": "forceps,forcep,instrumental",
    "<vacuum>": "vacuum,ventouse,kiwi",
    "<assisted>": "assisted,unassisted",
    "<detail>": "normal,operative,breech,vertex,cephalic,outlet,low,mid,rotational,extractor,extraction,unspecified",
    "<failed>": "failed,unsuccessful",
    "<tried>": "attempted,attempt,trial",
    "<tolac>": "tolac,trial of labor,trial of labour",
    "<after>": "after,following",
    "<for>": "for,due to,in,with,without",
    "<previous>": "previous,prior,prev,history of,hx of,hx,h o",
    "<reason>": "labor,labour,induction,arrest,dilation,dilatation,descent,failure to progress,ftp,fetal distress,"
    "nrfht,cpd,malpresentation,maternal request,first stage,second stage",
    _FILLER: "delivery,delivered,birth,by,of,a,at,successful",
}
_KINDS = {phrase: kind for kind, phrases in _PHRASES.items() for phrase in phrases.split(",")}
_LONGEST_FIRST = "|".join(sorted(_KINDS, key=len, reverse=True))
_PHRASE_OR_WORD = re.compile(rf"(?:{_LONGEST_FIRST})\b|\S+")
_PRIMARY = re.compile(r"\b1 ?[°º˚]")

# A form is a pattern over the kinds of a text's phrases: "failed VBAC" is <failed><vaginal>.
_OPERATION = "(<kind>|<detail>)*<caesarean>(<caesarean>|<kind>|<detail>)*"
_WAY = "(<vaginal>|<forceps>|<vacuum>|<assisted>)"
_BIRTH = f"(<detail>)*{_WAY}({_WAY}|<detail>)*"
_ATTEMPT = f"(<failed>|<tried>)+({_BIRTH}|<tolac>|<reason>)"
_EARLIER_OPERATION = f"(<previous>)?{_OPERATION}"
_CIRCUMSTANCE = f"({_ATTEMPT}|<tolac>|<reason>|<detail>|<previous><caesarean>)"
_CAESAREAN_FORMS = re.compile(
    f"{_OPERATION}(<after>|<for>|{_CIRCUMSTANCE})*"
    f"|{_OPERATION}(<for>)?(<forceps>|<vacuum>)(<assisted>)?"
    f"|{_ATTEMPT}{_OPERATION}"
    # A failed vacuum is absent, because forceps often follow it.
    "|<failed>(<tried>)?(<vaginal>|<forceps>|<tolac>)(<after><caesarean>)?"
    "|(<vaginal>|<forceps>|<tolac>)(<tried>)?<failed>"
)
_VAGINAL_FORMS = re.compile(
    f"{_BIRTH}(<for>{_BIRTH})?(<after>{_EARLIER_OPERATION}({_BIRTH})?|<after>{_ATTEMPT}|<after><tolac>)?"
    f"|{_BIRTH}(<for>)?<previous>{_OPERATION}"
)
_MAX_PHRASES = 12


def is_vaginal(text: str) -> float:
    """1 or 0. Raises ValueError with the end of a sentence about the text."""
    text = _PRIMARY.sub("primary ", text.casefold())
    words = " ".join(re.findall(r"[^\W_]+|\?", text))
    phrases = _PHRASE_OR_WORD.findall(words)
    if len(phrases) <= _MAX_PHRASES and all(phrase in _KINDS for phrase in phrases):
        form = "".join(_KINDS[phrase] for phrase in phrases)
        if _CAESAREAN_FORMS.fullmatch(form):
            return 0.0
        if _VAGINAL_FORMS.fullmatch(form):
            return 1.0
    raise ValueError("is not known, as a whole, to be a vaginal birth or a caesarean; write vaginal or caesarean")
