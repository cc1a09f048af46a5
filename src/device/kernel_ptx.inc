// Made by `make ptx` from sources with the SHA-256 9cdb2571c00bee28.
R"ptx(
.version 4.0
.target sm_50
.address_size 64
.visible .entry ofishim_move(
.param .align 8 .b8 ofishim_move_param_0[104]
)
{
.local .align 16 .b8 __local_depot0[32];
.reg .b64 %SP;
.reg .b64 %SPL;
.reg .pred %p<240>;
.reg .b16 %rs<22>;
.reg .b32 %r<163>;
.reg .f32 %f<41>;
.reg .b64 %rd<539>;
.reg .f64 %fd<43>;
mov.u64 %SPL, __local_depot0;
cvta.local.u64 %SP, %SPL;
ld.param.u64 %rd11, [ofishim_move_param_0+96];
mov.u32 %r54, %ctaid.z;
mov.u32 %r7, %ntid.z;
mov.u32 %r55, %tid.z;
mad.lo.s32 %r56, %r54, %r7, %r55;
cvt.u64.u32 %rd457, %r56;
setp.le.u64 %p5, %rd11, %rd457;
@%p5 bra LBB0_262;
ld.param.u32 %r1, [ofishim_move_param_0];
ld.param.u32 %r2, [ofishim_move_param_0+4];
ld.param.u32 %r3, [ofishim_move_param_0+8];
ld.param.u32 %r4, [ofishim_move_param_0+12];
ld.param.u64 %rd1, [ofishim_move_param_0+16];
ld.param.u64 %rd2, [ofishim_move_param_0+24];
ld.param.u64 %rd3, [ofishim_move_param_0+32];
ld.param.u64 %rd4, [ofishim_move_param_0+40];
ld.param.u64 %rd5, [ofishim_move_param_0+48];
ld.param.u64 %rd6, [ofishim_move_param_0+56];
ld.param.u64 %rd7, [ofishim_move_param_0+64];
ld.param.u64 %rd8, [ofishim_move_param_0+72];
ld.param.u64 %rd9, [ofishim_move_param_0+80];
ld.param.u64 %rd10, [ofishim_move_param_0+88];
mov.u32 %r5, %ntid.x;
mov.u32 %r6, %ntid.y;
mov.u32 %r57, %nctaid.x;
mul.lo.s32 %r8, %r57, %r5;
mov.u32 %r58, %nctaid.z;
mul.lo.s32 %r59, %r58, %r7;
mov.u32 %r60, %nctaid.y;
mul.lo.s32 %r61, %r60, %r6;
mov.u32 %r62, %ctaid.y;
mov.u32 %r63, %tid.y;
mad.lo.s32 %r64, %r62, %r6, %r63;
mov.u32 %r65, %ctaid.x;
mov.u32 %r66, %tid.x;
mad.lo.s32 %r67, %r65, %r5, %r66;
cvt.u64.u32 %rd13, %r64;
cvt.u64.u32 %rd14, %r67;
add.s32 %r68, %r8, -1;
cvt.u64.u32 %rd15, %r68;
cvt.u64.u32 %rd16, %r61;
cvt.u64.u32 %rd17, %r59;
cvta.to.global.u64 %rd18, %rd10;
cvt.u64.u32 %rd19, %r4;
mul.wide.u32 %rd20, %r4, %r8;
not.b32 %r69, %r4;
add.s32 %r70, %r4, -1;
and.b32 %r71, %r69, %r70;
popc.b32 %r72, %r71;
cvt.u64.u32 %rd21, %r72;
min.u32 %r9, %r4, 8;
mov.b64 %fd1, %rd1;
setp.eq.s32 %p6, %r1, 2;
cvt.u32.u64 %r73, %rd1;
shr.u64 %rd272, %rd1, 32;
cvt.u32.u64 %r74, %rd272;
mov.b32 %f1, %r73;
mov.b32 %f2, %r74;
mov.b64 %fd2, %rd2;
setp.lt.u32 %p7, %r3, 8;
shl.b32 %r75, %r4, 3;
add.s32 %r76, %r75, -1;
mov.u64 %rd273, 1;
shl.b64 %rd274, %rd273, %r76;
selp.b64 %rd22, %rd274, 0, %p7;
selp.b64 %rd23, %rd1, 1, %p6;
cvt.u64.u32 %rd24, %r70;
add.s64 %rd25, %rd3, 8;
setp.ne.s32 %p10, %r4, 12;
setp.eq.s32 %p11, %r1, 0;
setp.eq.s32 %p13, %r9, 2;
mov.pred %p17, 0;
bra.uni LBB0_2;
LBB0_261:
add.s64 %rd457, %rd457, %rd17;
setp.lt.u64 %p234, %rd457, %rd11;
@%p234 bra LBB0_2;
bra.uni LBB0_262;
LBB0_2:
.pragma "nounroll";
setp.eq.s64 %p8, %rd457, 0;
mov.u64 %rd458, %rd9;
mov.u64 %rd459, %rd8;
mov.u64 %rd460, %rd7;
mov.u64 %rd461, %rd6;
mov.u64 %rd462, %rd5;
mov.u64 %rd463, %rd4;
@%p8 bra LBB0_4;
mul.lo.s64 %rd275, %rd457, 48;
add.s64 %rd276, %rd18, %rd275;
ld.global.u64 %rd458, [%rd276+40];
ld.global.u64 %rd459, [%rd276+32];
ld.global.u64 %rd460, [%rd276+24];
ld.global.u64 %rd461, [%rd276+16];
ld.global.u64 %rd462, [%rd276+8];
ld.global.u64 %rd463, [%rd276];
LBB0_4:
setp.le.u64 %p9, %rd458, %rd13;
@%p9 bra LBB0_261;
mul.lo.s64 %rd277, %rd13, %rd461;
add.s64 %rd469, %rd463, %rd277;
mul.lo.s64 %rd40, %rd16, %rd461;
add.s64 %rd468, %rd469, 8;
add.s64 %rd278, %rd3, %rd462;
mul.lo.s64 %rd279, %rd13, %rd460;
add.s64 %rd467, %rd278, %rd279;
mul.lo.s64 %rd43, %rd16, %rd460;
add.s64 %rd280, %rd25, %rd462;
add.s64 %rd466, %rd280, %rd279;
add.s64 %rd465, %rd462, %rd279;
add.s64 %rd464, %rd465, 8;
mov.u64 %rd470, %rd13;
bra.uni LBB0_6;
LBB0_260:
add.s64 %rd470, %rd470, %rd16;
add.s64 %rd469, %rd469, %rd40;
add.s64 %rd468, %rd468, %rd40;
add.s64 %rd467, %rd467, %rd43;
add.s64 %rd466, %rd466, %rd43;
add.s64 %rd465, %rd465, %rd43;
add.s64 %rd464, %rd464, %rd43;
setp.lt.u64 %p233, %rd470, %rd458;
@%p233 bra LBB0_6;
bra.uni LBB0_261;
LBB0_6:
.pragma "nounroll";
mul.lo.s64 %rd281, %rd470, %rd461;
add.s64 %rd55, %rd281, %rd463;
@%p10 bra LBB0_8;
mul.hi.u64 %rd283, %rd55, -6148914691236517205;
shr.u64 %rd471, %rd283, 3;
bra.uni LBB0_9;
LBB0_8:
cvt.u32.u64 %r77, %rd21;
shr.u64 %rd471, %rd55, %r77;
LBB0_9:
mul.lo.s64 %rd282, %rd470, %rd460;
add.s64 %rd56, %rd282, %rd462;
sub.s64 %rd284, %rd14, %rd471;
and.b64 %rd60, %rd284, %rd15;
mul.lo.s64 %rd478, %rd60, %rd19;
@%p11 bra LBB0_244;
setp.ge.u64 %p12, %rd478, %rd459;
@%p12 bra LBB0_260;
mov.u64 %rd456, 0;
add.s64 %rd477, %rd469, %rd478;
add.s64 %rd476, %rd468, %rd478;
add.s64 %rd475, %rd467, %rd478;
add.s64 %rd474, %rd466, %rd478;
add.s64 %rd473, %rd465, %rd478;
add.s64 %rd472, %rd464, %rd478;
bra.uni LBB0_12;
LBB0_244:
and.b64 %rd239, %rd55, %rd24;
add.s64 %rd240, %rd239, %rd459;
setp.ge.u64 %p222, %rd478, %rd240;
@%p222 bra LBB0_260;
add.s64 %rd415, %rd60, 1;
mul.lo.s64 %rd416, %rd19, %rd415;
sub.s64 %rd534, %rd416, %rd239;
bra.uni LBB0_246;
LBB0_247:
ld.u64 %rd437, [%rd248+8];
st.u64 [%rd247+8], %rd437;
ld.u64 %rd438, [%rd248];
st.u64 [%rd247], %rd438;
LBB0_259:
add.s64 %rd478, %rd478, %rd20;
add.s64 %rd534, %rd534, %rd20;
setp.lt.u64 %p232, %rd478, %rd240;
@%p232 bra LBB0_246;
bra.uni LBB0_260;
LBB0_246:
.pragma "nounroll";
max.u64 %rd419, %rd478, %rd239;
sub.s64 %rd420, %rd419, %rd239;
sub.s64 %rd421, %rd478, %rd239;
add.s64 %rd422, %rd421, %rd19;
add.s64 %rd247, %rd420, %rd55;
add.s64 %rd248, %rd420, %rd56;
min.u64 %rd423, %rd422, %rd459;
sub.s64 %rd249, %rd423, %rd420;
or.b64 %rd424, %rd248, %rd247;
or.b64 %rd250, %rd424, %rd249;
and.b64 %rd425, %rd250, 15;
setp.ne.s64 %p223, %rd425, 0;
@%p223 bra LBB0_248;
bra.uni LBB0_247;
LBB0_248:
min.u64 %rd417, %rd239, %rd478;
sub.s64 %rd244, %rd478, %rd417;
and.b64 %rd426, %rd250, 7;
setp.ne.s64 %p224, %rd426, 0;
@%p224 bra LBB0_252;
bra.uni LBB0_249;
LBB0_252:
and.b64 %rd427, %rd250, 3;
setp.ne.s64 %p225, %rd427, 0;
@%p225 bra LBB0_256;
bra.uni LBB0_253;
LBB0_256:
setp.eq.s64 %p226, %rd249, 0;
@%p226 bra LBB0_259;
neg.s64 %rd245, %rd417;
min.u64 %rd418, %rd459, %rd534;
add.s64 %rd246, %rd417, %rd418;
add.s64 %rd259, %rd469, %rd245;
add.s64 %rd260, %rd465, %rd245;
mov.u64 %rd538, %rd478;
LBB0_258:
.pragma "nounroll";
add.s64 %rd428, %rd260, %rd538;
ld.u8 %rs13, [%rd428];
add.s64 %rd429, %rd259, %rd538;
st.u8 [%rd429], %rs13;
add.s64 %rd538, %rd538, 1;
setp.ne.s64 %p227, %rd246, %rd538;
@%p227 bra LBB0_258;
bra.uni LBB0_259;
LBB0_249:
setp.eq.s64 %p230, %rd249, 0;
@%p230 bra LBB0_259;
add.s64 %rd251, %rd469, %rd244;
add.s64 %rd252, %rd465, %rd244;
mov.u64 %rd536, 0;
LBB0_251:
.pragma "nounroll";
add.s64 %rd434, %rd252, %rd536;
ld.u64 %rd435, [%rd434];
add.s64 %rd436, %rd251, %rd536;
st.u64 [%rd436], %rd435;
add.s64 %rd536, %rd536, 8;
setp.lt.u64 %p231, %rd536, %rd249;
@%p231 bra LBB0_251;
bra.uni LBB0_259;
LBB0_253:
setp.eq.s64 %p228, %rd249, 0;
@%p228 bra LBB0_259;
add.s64 %rd255, %rd469, %rd244;
add.s64 %rd256, %rd465, %rd244;
mov.u64 %rd537, 0;
LBB0_255:
.pragma "nounroll";
add.s64 %rd431, %rd256, %rd537;
ld.u32 %r141, [%rd431];
add.s64 %rd432, %rd255, %rd537;
st.u32 [%rd432], %r141;
add.s64 %rd537, %rd537, 4;
setp.lt.u64 %p229, %rd537, %rd249;
@%p229 bra LBB0_255;
bra.uni LBB0_259;
LBB0_242:
st.u8 [%rd75+8], %rd167;
LBB0_243:
add.s64 %rd478, %rd478, %rd20;
add.s64 %rd477, %rd477, %rd20;
add.s64 %rd476, %rd476, %rd20;
add.s64 %rd475, %rd475, %rd20;
add.s64 %rd474, %rd474, %rd20;
add.s64 %rd473, %rd473, %rd20;
add.s64 %rd472, %rd472, %rd20;
setp.lt.u64 %p221, %rd478, %rd459;
@%p221 bra LBB0_12;
bra.uni LBB0_260;
LBB0_12:
.pragma "nounroll";
add.s64 %rd75, %rd478, %rd55;
setp.eq.s32 %p235, %r9, 4;
@%p13 bra LBB0_22;
@%p235 bra LBB0_18;
setp.ne.s32 %p15, %r9, 8;
@%p15 bra LBB0_27;
and.b64 %rd295, %rd75, 7;
setp.eq.s64 %p24, %rd295, 0;
@%p24 bra LBB0_263;
mov.u64 %rd479, %rd477;
mov.u64 %rd480, %rd456;
mov.u64 %rd95, %rd456;
LBB0_17:
.pragma "nounroll";
ld.u8 %rd297, [%rd479];
cvt.u32.u64 %r83, %rd480;
shl.b64 %rd298, %rd297, %r83;
or.b64 %rd95, %rd298, %rd95;
add.s64 %rd480, %rd480, 8;
cvt.u32.u64 %r84, %rd480;
add.s64 %rd479, %rd479, 1;
setp.eq.s32 %p25, %r84, 64;
@%p25 bra LBB0_28;
bra.uni LBB0_17;
LBB0_18:
and.b64 %rd291, %rd75, 3;
setp.eq.s64 %p22, %rd291, 0;
@%p22 bra LBB0_279;
mov.u64 %rd483, 0;
mov.u64 %rd482, %rd477;
mov.u64 %rd484, %rd483;
LBB0_20:
.pragma "nounroll";
ld.u8 %rd293, [%rd482];
cvt.u32.u64 %r81, %rd483;
shl.b64 %rd294, %rd293, %r81;
or.b64 %rd484, %rd294, %rd484;
add.s64 %rd483, %rd483, 8;
cvt.u32.u64 %r82, %rd483;
add.s64 %rd482, %rd482, 1;
setp.eq.s32 %p23, %r82, 32;
@%p23 bra LBB0_21;
bra.uni LBB0_20;
LBB0_21:
cvt.u32.u64 %r11, %rd484;
cvt.u64.u32 %rd95, %r11;
bra.uni LBB0_28;
LBB0_22:
and.b64 %rd285, %rd75, 1;
setp.eq.b64 %p16, %rd285, 1;
xor.pred %p18, %p16, %p17;
not.pred %p19, %p18;
@%p19 bra LBB0_26;
bra.uni LBB0_23;
LBB0_26:
ld.u16 %rs1, [%rd75];
cvt.u64.u16 %rd95, %rs1;
bra.uni LBB0_28;
LBB0_27:
ld.u8 %rd95, [%rd75];
bra.uni LBB0_28;
LBB0_23:
mov.u64 %rd485, 0;
mov.u32 %r153, 0;
mov.pred %p236, -1;
LBB0_24:
.pragma "nounroll";
mov.pred %p1, %p236;
cvt.u64.u32 %rd287, %r153;
add.s64 %rd288, %rd75, %rd287;
ld.u8 %rd289, [%rd288];
shl.b32 %r80, %r153, 3;
shl.b64 %rd290, %rd289, %r80;
or.b64 %rd485, %rd290, %rd485;
mov.u32 %r153, 1;
mov.pred %p236, 0;
@%p1 bra LBB0_24;
cvt.u16.u64 %rs2, %rd485;
cvt.u64.u16 %rd95, %rs2;
bra.uni LBB0_28;
LBB0_279:
ld.u32 %r10, [%rd75];
cvt.u64.u32 %rd95, %r10;
bra.uni LBB0_28;
LBB0_263:
ld.u64 %rd95, [%rd75];
LBB0_28:
setp.lt.u32 %p26, %r4, 9;
mov.u64 %rd494, 0;
@%p26 bra LBB0_45;
add.s64 %rd96, %rd75, 8;
setp.eq.s32 %p27, %r4, 10;
@%p27 bra LBB0_39;
setp.eq.s32 %p28, %r4, 12;
@%p28 bra LBB0_35;
setp.ne.s32 %p29, %r4, 16;
@%p29 bra LBB0_44;
and.b64 %rd310, %rd75, 7;
setp.eq.s64 %p38, %rd310, 0;
@%p38 bra LBB0_264;
mov.u64 %rd488, 0;
mov.u64 %rd487, %rd476;
mov.u64 %rd494, %rd488;
LBB0_34:
.pragma "nounroll";
ld.u8 %rd312, [%rd487];
cvt.u32.u64 %r90, %rd488;
shl.b64 %rd313, %rd312, %r90;
or.b64 %rd494, %rd313, %rd494;
add.s64 %rd488, %rd488, 8;
cvt.u32.u64 %r91, %rd488;
add.s64 %rd487, %rd487, 1;
setp.eq.s32 %p39, %r91, 64;
@%p39 bra LBB0_45;
bra.uni LBB0_34;
LBB0_35:
and.b64 %rd306, %rd75, 3;
setp.eq.s64 %p36, %rd306, 0;
@%p36 bra LBB0_280;
mov.u64 %rd491, 0;
mov.u64 %rd490, %rd476;
mov.u64 %rd492, %rd491;
LBB0_37:
.pragma "nounroll";
ld.u8 %rd308, [%rd490];
cvt.u32.u64 %r88, %rd491;
shl.b64 %rd309, %rd308, %r88;
or.b64 %rd492, %rd309, %rd492;
add.s64 %rd491, %rd491, 8;
cvt.u32.u64 %r89, %rd491;
add.s64 %rd490, %rd490, 1;
setp.eq.s32 %p37, %r89, 32;
@%p37 bra LBB0_38;
bra.uni LBB0_37;
LBB0_38:
cvt.u32.u64 %r15, %rd492;
cvt.u64.u32 %rd494, %r15;
bra.uni LBB0_45;
LBB0_39:
and.b64 %rd300, %rd75, 1;
setp.eq.b64 %p30, %rd300, 1;
mov.pred %p31, 0;
xor.pred %p32, %p30, %p31;
not.pred %p33, %p32;
@%p33 bra LBB0_43;
bra.uni LBB0_40;
LBB0_43:
ld.u16 %rs4, [%rd96];
cvt.u64.u16 %rd494, %rs4;
bra.uni LBB0_45;
LBB0_44:
ld.u8 %rd494, [%rd96];
bra.uni LBB0_45;
LBB0_40:
mov.u64 %rd493, 0;
mov.u32 %r154, 0;
mov.pred %p237, -1;
LBB0_41:
.pragma "nounroll";
mov.pred %p2, %p237;
cvt.u64.u32 %rd302, %r154;
add.s64 %rd303, %rd96, %rd302;
ld.u8 %rd304, [%rd303];
shl.b32 %r87, %r154, 3;
shl.b64 %rd305, %rd304, %r87;
or.b64 %rd493, %rd305, %rd493;
mov.u32 %r154, 1;
mov.pred %p237, %p31;
@%p2 bra LBB0_41;
cvt.u16.u64 %rs5, %rd493;
cvt.u64.u16 %rd494, %rs5;
bra.uni LBB0_45;
LBB0_280:
ld.u32 %r14, [%rd96];
cvt.u64.u32 %rd494, %r14;
bra.uni LBB0_45;
LBB0_264:
ld.u64 %rd494, [%rd96];
LBB0_45:
add.s64 %rd76, %rd478, %rd56;
setp.eq.s64 %p40, %rd3, 0;
@%p40 bra LBB0_73;
add.s64 %rd116, %rd3, %rd76;
@%p13 bra LBB0_55;
@%p235 bra LBB0_52;
setp.ne.s32 %p43, %r9, 8;
@%p43 bra LBB0_58;
and.b64 %rd317, %rd116, 7;
setp.eq.s64 %p50, %rd317, 0;
@%p50 bra LBB0_265;
mov.u64 %rd496, 0;
mov.u64 %rd495, %rd475;
LBB0_51:
.pragma "nounroll";
cvt.u32.u64 %r94, %rd496;
shr.u64 %rd319, %rd95, %r94;
st.u8 [%rd495], %rd319;
add.s64 %rd496, %rd496, 8;
cvt.u32.u64 %r95, %rd496;
add.s64 %rd495, %rd495, 1;
setp.eq.s32 %p51, %r95, 64;
@%p51 bra LBB0_59;
bra.uni LBB0_51;
LBB0_52:
cvt.u32.u64 %r18, %rd95;
and.b64 %rd316, %rd116, 3;
setp.eq.s64 %p48, %rd316, 0;
@%p48 bra LBB0_266;
mov.u32 %r155, 0;
mov.u64 %rd497, %rd475;
LBB0_54:
.pragma "nounroll";
shr.u32 %r93, %r18, %r155;
st.u8 [%rd497], %r93;
add.s32 %r155, %r155, 8;
add.s64 %rd497, %rd497, 1;
setp.eq.s32 %p49, %r155, 32;
@%p49 bra LBB0_59;
bra.uni LBB0_54;
LBB0_55:
and.b64 %rd314, %rd116, 1;
setp.eq.b64 %p44, %rd314, 1;
xor.pred %p46, %p44, %p17;
not.pred %p47, %p46;
@%p47 bra LBB0_57;
bra.uni LBB0_56;
LBB0_57:
st.u16 [%rd116], %rd95;
bra.uni LBB0_59;
LBB0_58:
st.u8 [%rd116], %rd95;
bra.uni LBB0_59;
LBB0_56:
st.u8 [%rd116], %rd95;
shr.u64 %rd315, %rd95, 8;
st.u8 [%rd116+1], %rd315;
bra.uni LBB0_59;
LBB0_266:
st.u32 [%rd116], %r18;
bra.uni LBB0_59;
LBB0_265:
st.u64 [%rd116], %rd95;
LBB0_59:
@%p26 bra LBB0_73;
setp.eq.s32 %p53, %r4, 10;
@%p53 bra LBB0_69;
setp.eq.s32 %p54, %r4, 12;
@%p54 bra LBB0_66;
setp.ne.s32 %p55, %r4, 16;
@%p55 bra LBB0_72;
and.b64 %rd323, %rd116, 7;
setp.eq.s64 %p62, %rd323, 0;
@%p62 bra LBB0_267;
mov.u64 %rd499, 0;
mov.u64 %rd498, %rd474;
LBB0_65:
.pragma "nounroll";
cvt.u32.u64 %r98, %rd499;
shr.u64 %rd325, %rd494, %r98;
st.u8 [%rd498], %rd325;
add.s64 %rd499, %rd499, 8;
cvt.u32.u64 %r99, %rd499;
add.s64 %rd498, %rd498, 1;
setp.eq.s32 %p63, %r99, 64;
@%p63 bra LBB0_73;
bra.uni LBB0_65;
LBB0_66:
cvt.u32.u64 %r21, %rd494;
and.b64 %rd322, %rd116, 3;
setp.eq.s64 %p60, %rd322, 0;
@%p60 bra LBB0_268;
mov.u32 %r156, 0;
mov.u64 %rd500, %rd474;
LBB0_68:
.pragma "nounroll";
shr.u32 %r97, %r21, %r156;
st.u8 [%rd500], %r97;
add.s32 %r156, %r156, 8;
add.s64 %rd500, %rd500, 1;
setp.eq.s32 %p61, %r156, 32;
@%p61 bra LBB0_73;
bra.uni LBB0_68;
LBB0_69:
and.b64 %rd320, %rd116, 1;
setp.eq.b64 %p56, %rd320, 1;
xor.pred %p58, %p56, %p17;
not.pred %p59, %p58;
@%p59 bra LBB0_71;
bra.uni LBB0_70;
LBB0_71:
st.u16 [%rd116+8], %rd494;
bra.uni LBB0_73;
LBB0_72:
st.u8 [%rd116+8], %rd494;
bra.uni LBB0_73;
LBB0_70:
st.u8 [%rd116+8], %rd494;
shr.u64 %rd321, %rd494, 8;
st.u8 [%rd116+9], %rd321;
bra.uni LBB0_73;
LBB0_268:
st.u32 [%rd116+8], %r21;
bra.uni LBB0_73;
LBB0_267:
st.u64 [%rd116+8], %rd494;
LBB0_73:
setp.eq.s32 %p64, %r2, 11;
@%p64 bra LBB0_243;
setp.ne.s32 %p65, %r1, 3;
setp.eq.s64 %p66, %rd95, %rd1;
or.pred %p67, %p65, %p66;
@!%p67 bra LBB0_243;
bra.uni LBB0_75;
LBB0_75:
@%p13 bra LBB0_85;
@%p235 bra LBB0_81;
setp.ne.s32 %p70, %r9, 8;
@%p70 bra LBB0_90;
and.b64 %rd336, %rd76, 7;
setp.eq.s64 %p79, %rd336, 0;
@%p79 bra LBB0_269;
mov.u64 %rd502, 0;
mov.u64 %rd501, %rd473;
mov.u64 %rd526, %rd502;
LBB0_80:
.pragma "nounroll";
ld.u8 %rd338, [%rd501];
cvt.u32.u64 %r105, %rd502;
shl.b64 %rd339, %rd338, %r105;
or.b64 %rd526, %rd339, %rd526;
add.s64 %rd502, %rd502, 8;
cvt.u32.u64 %r106, %rd502;
add.s64 %rd501, %rd501, 1;
setp.eq.s32 %p80, %r106, 64;
@%p80 bra LBB0_91;
bra.uni LBB0_80;
LBB0_81:
and.b64 %rd332, %rd76, 3;
setp.eq.s64 %p77, %rd332, 0;
@%p77 bra LBB0_281;
mov.u64 %rd505, 0;
mov.u64 %rd504, %rd473;
mov.u64 %rd506, %rd505;
LBB0_83:
.pragma "nounroll";
ld.u8 %rd334, [%rd504];
cvt.u32.u64 %r103, %rd505;
shl.b64 %rd335, %rd334, %r103;
or.b64 %rd506, %rd335, %rd506;
add.s64 %rd505, %rd505, 8;
cvt.u32.u64 %r104, %rd505;
add.s64 %rd504, %rd504, 1;
setp.eq.s32 %p78, %r104, 32;
@%p78 bra LBB0_84;
bra.uni LBB0_83;
LBB0_84:
cvt.u32.u64 %r25, %rd506;
cvt.u64.u32 %rd526, %r25;
bra.uni LBB0_91;
LBB0_85:
and.b64 %rd326, %rd76, 1;
setp.eq.b64 %p71, %rd326, 1;
mov.pred %p72, 0;
xor.pred %p73, %p71, %p72;
not.pred %p74, %p73;
@%p74 bra LBB0_89;
bra.uni LBB0_86;
LBB0_89:
ld.u16 %rs7, [%rd76];
cvt.u64.u16 %rd526, %rs7;
bra.uni LBB0_91;
LBB0_90:
ld.u8 %rd526, [%rd76];
bra.uni LBB0_91;
LBB0_86:
mov.u64 %rd507, 0;
mov.u32 %r157, 0;
mov.pred %p238, -1;
LBB0_87:
.pragma "nounroll";
mov.pred %p3, %p238;
cvt.u64.u32 %rd328, %r157;
add.s64 %rd329, %rd76, %rd328;
ld.u8 %rd330, [%rd329];
shl.b32 %r102, %r157, 3;
shl.b64 %rd331, %rd330, %r102;
or.b64 %rd507, %rd331, %rd507;
mov.u32 %r157, 1;
mov.pred %p238, %p72;
@%p3 bra LBB0_87;
cvt.u16.u64 %rs8, %rd507;
cvt.u64.u16 %rd526, %rs8;
bra.uni LBB0_91;
LBB0_281:
ld.u32 %r24, [%rd76];
cvt.u64.u32 %rd526, %r24;
bra.uni LBB0_91;
LBB0_269:
ld.u64 %rd526, [%rd76];
LBB0_91:
mov.u64 %rd167, 0;
@%p26 bra LBB0_108;
add.s64 %rd148, %rd76, 8;
setp.eq.s32 %p82, %r4, 10;
@%p82 bra LBB0_102;
setp.eq.s32 %p83, %r4, 12;
@%p83 bra LBB0_98;
setp.ne.s32 %p84, %r4, 16;
@%p84 bra LBB0_107;
and.b64 %rd351, %rd76, 7;
setp.eq.s64 %p93, %rd351, 0;
@%p93 bra LBB0_270;
mov.u64 %rd510, 0;
mov.u64 %rd509, %rd472;
mov.u64 %rd167, %rd510;
LBB0_97:
.pragma "nounroll";
ld.u8 %rd353, [%rd509];
cvt.u32.u64 %r112, %rd510;
shl.b64 %rd354, %rd353, %r112;
or.b64 %rd167, %rd354, %rd167;
add.s64 %rd510, %rd510, 8;
cvt.u32.u64 %r113, %rd510;
add.s64 %rd509, %rd509, 1;
setp.eq.s32 %p94, %r113, 64;
@%p94 bra LBB0_108;
bra.uni LBB0_97;
LBB0_98:
and.b64 %rd347, %rd76, 3;
setp.eq.s64 %p91, %rd347, 0;
@%p91 bra LBB0_282;
mov.u64 %rd513, 0;
mov.u64 %rd512, %rd472;
mov.u64 %rd514, %rd513;
LBB0_100:
.pragma "nounroll";
ld.u8 %rd349, [%rd512];
cvt.u32.u64 %r110, %rd513;
shl.b64 %rd350, %rd349, %r110;
or.b64 %rd514, %rd350, %rd514;
add.s64 %rd513, %rd513, 8;
cvt.u32.u64 %r111, %rd513;
add.s64 %rd512, %rd512, 1;
setp.eq.s32 %p92, %r111, 32;
@%p92 bra LBB0_101;
bra.uni LBB0_100;
LBB0_101:
cvt.u32.u64 %r29, %rd514;
cvt.u64.u32 %rd167, %r29;
bra.uni LBB0_108;
LBB0_102:
and.b64 %rd341, %rd76, 1;
setp.eq.b64 %p85, %rd341, 1;
xor.pred %p87, %p85, %p17;
not.pred %p88, %p87;
@%p88 bra LBB0_106;
bra.uni LBB0_103;
LBB0_106:
ld.u16 %rs10, [%rd148];
cvt.u64.u16 %rd167, %rs10;
bra.uni LBB0_108;
LBB0_107:
ld.u8 %rd167, [%rd148];
bra.uni LBB0_108;
LBB0_103:
mov.u32 %r152, 1;
mov.u64 %rd515, 0;
mov.u32 %r158, 0;
mov.pred %p239, -1;
LBB0_104:
.pragma "nounroll";
mov.pred %p4, %p239;
cvt.u64.u32 %rd343, %r158;
add.s64 %rd344, %rd148, %rd343;
ld.u8 %rd345, [%rd344];
shl.b32 %r109, %r158, 3;
shl.b64 %rd346, %rd345, %r109;
or.b64 %rd515, %rd346, %rd515;
mov.pred %p239, %p17;
mov.u32 %r158, %r152;
@%p4 bra LBB0_104;
cvt.u16.u64 %rs11, %rd515;
cvt.u64.u16 %rd167, %rs11;
bra.uni LBB0_108;
LBB0_282:
ld.u32 %r28, [%rd148];
cvt.u64.u32 %rd167, %r28;
bra.uni LBB0_108;
LBB0_270:
ld.u64 %rd167, [%rd148];
LBB0_108:
setp.ne.s32 %p95, %r2, 10;
@%p95 bra LBB0_136;
@%p13 bra LBB0_118;
@%p235 bra LBB0_115;
setp.ne.s32 %p200, %r9, 8;
@%p200 bra LBB0_121;
and.b64 %rd406, %rd75, 7;
setp.eq.s64 %p207, %rd406, 0;
@%p207 bra LBB0_271;
mov.u64 %rd518, 0;
mov.u64 %rd517, %rd477;
LBB0_114:
.pragma "nounroll";
cvt.u32.u64 %r135, %rd518;
shr.u64 %rd408, %rd526, %r135;
st.u8 [%rd517], %rd408;
add.s64 %rd518, %rd518, 8;
cvt.u32.u64 %r136, %rd518;
add.s64 %rd517, %rd517, 1;
setp.eq.s32 %p208, %r136, 64;
@%p208 bra LBB0_122;
bra.uni LBB0_114;
LBB0_136:
setp.lt.u32 %p96, %r3, 12;
@%p96 bra LBB0_168;
setp.gt.s32 %p139, %r3, 13;
@%p139 bra LBB0_142;
bra.uni LBB0_138;
LBB0_142:
setp.eq.s32 %p140, %r3, 14;
@%p140 bra LBB0_153;
setp.eq.s32 %p141, %r3, 15;
@%p141 bra LBB0_157;
setp.eq.s32 %p142, %r3, 16;
@%p142 bra LBB0_145;
bra.uni LBB0_164;
LBB0_145:
setp.ne.s32 %p145, %r2, 2;
mov.b64 %fd9, %rd95;
mov.b64 %fd10, %rd526;
@%p145 bra LBB0_162;
setp.lt.f64 %p147, %fd10, %fd9;
@%p147 bra LBB0_216;
bra.uni LBB0_163;
LBB0_168:
setp.gt.s32 %p97, %r3, 3;
@%p97 bra LBB0_175;
setp.eq.s32 %p100, %r3, 2;
@%p100 bra LBB0_187;
setp.eq.s32 %p101, %r3, 3;
@%p101 bra LBB0_177;
LBB0_171:
setp.gt.s32 %p118, %r2, 4;
@%p118 bra LBB0_203;
bra.uni LBB0_172;
LBB0_203:
setp.gt.s32 %p119, %r2, 6;
@%p119 bra LBB0_207;
bra.uni LBB0_204;
LBB0_207:
setp.eq.s32 %p120, %r2, 7;
@%p120 bra LBB0_213;
setp.eq.s32 %p121, %r2, 8;
@%p121 bra LBB0_214;
setp.eq.s32 %p122, %r2, 9;
@%p122 bra LBB0_210;
bra.uni LBB0_215;
LBB0_210:
xor.b64 %rd526, %rd526, %rd95;
bra.uni LBB0_216;
LBB0_115:
cvt.u32.u64 %r32, %rd526;
and.b64 %rd405, %rd75, 3;
setp.eq.s64 %p205, %rd405, 0;
@%p205 bra LBB0_272;
mov.u32 %r159, 0;
mov.u64 %rd519, %rd477;
LBB0_117:
.pragma "nounroll";
shr.u32 %r134, %r32, %r159;
st.u8 [%rd519], %r134;
add.s32 %r159, %r159, 8;
add.s64 %rd519, %rd519, 1;
setp.eq.s32 %p206, %r159, 32;
@%p206 bra LBB0_122;
bra.uni LBB0_117;
LBB0_118:
and.b64 %rd403, %rd75, 1;
setp.eq.b64 %p201, %rd403, 1;
xor.pred %p203, %p201, %p17;
not.pred %p204, %p203;
@%p204 bra LBB0_120;
bra.uni LBB0_119;
LBB0_120:
st.u16 [%rd75], %rd526;
bra.uni LBB0_122;
LBB0_121:
st.u8 [%rd75], %rd526;
bra.uni LBB0_122;
LBB0_175:
setp.eq.s32 %p98, %r3, 4;
@%p98 bra LBB0_187;
setp.ne.s32 %p99, %r3, 5;
@%p99 bra LBB0_171;
LBB0_177:
mov.b64 %fd11, %rd95;
mov.b64 %fd12, %rd494;
mov.b64 %fd13, %rd526;
mov.b64 %fd40, %rd167;
setp.eq.s32 %p110, %r2, 1;
@%p110 bra LBB0_182;
setp.eq.s32 %p111, %r2, 3;
@%p111 bra LBB0_181;
setp.ne.s32 %p112, %r2, 2;
@%p112 bra LBB0_183;
setp.lt.f64 %p115, %fd13, %fd11;
selp.b64 %rd526, %rd526, %rd95, %p115;
selp.b64 %rd167, %rd167, %rd494, %p115;
bra.uni LBB0_216;
LBB0_138:
setp.eq.s32 %p143, %r3, 12;
@%p143 bra LBB0_147;
setp.eq.s32 %p144, %r3, 13;
@%p144 bra LBB0_140;
bra.uni LBB0_164;
LBB0_140:
setp.ne.s32 %p160, %r2, 2;
cvt.u32.u64 %r123, %rd95;
mov.b32 %f3, %r123;
cvt.u32.u64 %r124, %rd526;
mov.b32 %f4, %r124;
@%p160 bra LBB0_151;
setp.lt.f32 %p162, %f4, %f3;
@%p162 bra LBB0_216;
bra.uni LBB0_152;
LBB0_187:
st.u64 [%SP+0], %rd526;
st.u64 [%SP+8], %rd167;
st.u64 [%SP+16], %rd95;
st.u64 [%SP+24], %rd494;
cvt.u32.u64 %r114, %rd95;
mov.b32 %f9, %r114;
shr.u64 %rd355, %rd95, 32;
cvt.u32.u64 %r115, %rd355;
mov.b32 %f10, %r115;
cvt.u32.u64 %r116, %rd526;
mov.b32 %f11, %r116;
shr.u64 %rd356, %rd526, 32;
cvt.u32.u64 %r117, %rd356;
mov.b32 %f38, %r117;
setp.eq.s32 %p102, %r2, 1;
@%p102 bra LBB0_192;
setp.eq.s32 %p103, %r2, 3;
@%p103 bra LBB0_191;
setp.ne.s32 %p104, %r2, 2;
@%p104 bra LBB0_193;
setp.lt.f32 %p107, %f11, %f9;
add.u64 %rd361, %SP, 16;
add.u64 %rd362, %SP, 0;
selp.b64 %rd524, %rd362, %rd361, %p107;
add.u64 %rd363, %SP, 24;
add.u64 %rd364, %SP, 8;
selp.b64 %rd525, %rd364, %rd363, %p107;
bra.uni LBB0_197;
LBB0_119:
st.u8 [%rd75], %rd526;
shr.u64 %rd404, %rd526, 8;
st.u8 [%rd75+1], %rd404;
bra.uni LBB0_122;
LBB0_272:
st.u32 [%rd75], %r32;
bra.uni LBB0_122;
LBB0_271:
st.u64 [%rd75], %rd526;
LBB0_122:
@%p26 bra LBB0_243;
setp.eq.s32 %p210, %r4, 10;
@%p210 bra LBB0_132;
setp.eq.s32 %p211, %r4, 12;
@%p211 bra LBB0_129;
setp.ne.s32 %p212, %r4, 16;
@%p212 bra LBB0_135;
and.b64 %rd412, %rd75, 7;
setp.eq.s64 %p219, %rd412, 0;
@%p219 bra LBB0_273;
mov.u64 %rd521, 0;
mov.u64 %rd520, %rd476;
LBB0_128:
.pragma "nounroll";
cvt.u32.u64 %r139, %rd521;
shr.u64 %rd414, %rd167, %r139;
st.u8 [%rd520], %rd414;
add.s64 %rd521, %rd521, 8;
cvt.u32.u64 %r140, %rd521;
add.s64 %rd520, %rd520, 1;
setp.eq.s32 %p220, %r140, 64;
@%p220 bra LBB0_243;
bra.uni LBB0_128;
LBB0_129:
cvt.u32.u64 %r35, %rd167;
and.b64 %rd411, %rd75, 3;
setp.eq.s64 %p217, %rd411, 0;
@%p217 bra LBB0_274;
mov.u32 %r160, 0;
mov.u64 %rd522, %rd476;
LBB0_131:
.pragma "nounroll";
shr.u32 %r138, %r35, %r160;
st.u8 [%rd522], %r138;
add.s32 %r160, %r160, 8;
add.s64 %rd522, %rd522, 1;
setp.eq.s32 %p218, %r160, 32;
@%p218 bra LBB0_243;
bra.uni LBB0_131;
LBB0_132:
and.b64 %rd409, %rd75, 1;
setp.eq.b64 %p213, %rd409, 1;
xor.pred %p215, %p213, %p17;
not.pred %p216, %p215;
@%p216 bra LBB0_134;
bra.uni LBB0_133;
LBB0_134:
st.u16 [%rd75+8], %rd167;
bra.uni LBB0_243;
LBB0_135:
st.u8 [%rd75+8], %rd167;
bra.uni LBB0_243;
LBB0_153:
setp.ne.s32 %p155, %r2, 2;
cvt.u32.u64 %r118, %rd95;
mov.b32 %f5, %r118;
cvt.u32.u64 %r120, %rd526;
mov.b32 %f7, %r120;
@%p155 bra LBB0_155;
setp.lt.f32 %p157, %f7, %f5;
@%p157 bra LBB0_216;
bra.uni LBB0_156;
LBB0_157:
setp.ne.s32 %p150, %r2, 2;
mov.b64 %fd3, %rd95;
mov.b64 %fd5, %rd526;
mov.b64 %fd38, %rd167;
@%p150 bra LBB0_159;
setp.lt.f64 %p152, %fd5, %fd3;
@%p152 bra LBB0_161;
bra.uni LBB0_160;
LBB0_147:
setp.ne.s32 %p165, %r2, 2;
cvt.u32.u64 %r38, %rd95;
cvt.u32.u64 %r40, %rd526;
@%p165 bra LBB0_149;
setp.lt.s32 %p167, %r40, %r38;
@%p167 bra LBB0_216;
bra.uni LBB0_150;
LBB0_164:
setp.ne.s32 %p170, %r2, 2;
@%p170 bra LBB0_166;
setp.lt.s64 %p172, %rd526, %rd95;
@%p172 bra LBB0_216;
bra.uni LBB0_167;
LBB0_133:
st.u8 [%rd75+8], %rd167;
shr.u64 %rd410, %rd167, 8;
st.u8 [%rd75+9], %rd410;
bra.uni LBB0_243;
LBB0_181:
setp.gt.f64 %p114, %fd13, %fd11;
selp.b64 %rd526, %rd526, %rd95, %p114;
selp.b64 %rd167, %rd167, %rd494, %p114;
bra.uni LBB0_216;
LBB0_191:
setp.gt.f32 %p106, %f11, %f9;
add.u64 %rd357, %SP, 16;
add.u64 %rd358, %SP, 0;
selp.b64 %rd524, %rd358, %rd357, %p106;
add.u64 %rd359, %SP, 24;
add.u64 %rd360, %SP, 8;
selp.b64 %rd525, %rd360, %rd359, %p106;
bra.uni LBB0_197;
LBB0_182:
setp.gt.u32 %p113, %r4, 8;
mul.rn.f64 %fd25, %fd11, %fd13;
mul.rn.f64 %fd26, %fd12, %fd40;
mul.rn.f64 %fd27, %fd11, %fd40;
mul.rn.f64 %fd28, %fd12, %fd13;
add.rn.f64 %fd29, %fd28, %fd27;
selp.f64 %fd30, %fd26, 0d0000000000000000, %p113;
sub.rn.f64 %fd41, %fd25, %fd30;
selp.f64 %fd42, %fd29, 0d0000000000000000, %p113;
bra.uni LBB0_186;
LBB0_183:
setp.ne.s32 %p116, %r1, 2;
@%p116 bra LBB0_185;
setp.gt.u32 %p117, %r4, 8;
mul.rn.f64 %fd31, %fd1, %fd13;
mul.rn.f64 %fd32, %fd2, %fd40;
mul.rn.f64 %fd33, %fd2, %fd13;
mul.rn.f64 %fd34, %fd1, %fd40;
add.rn.f64 %fd35, %fd34, %fd33;
selp.f64 %fd36, %fd32, 0d0000000000000000, %p117;
sub.rn.f64 %fd13, %fd31, %fd36;
selp.f64 %fd40, %fd35, 0d0000000000000000, %p117;
LBB0_185:
add.rn.f64 %fd41, %fd13, %fd11;
add.rn.f64 %fd42, %fd40, %fd12;
LBB0_186:
mov.b64 %rd526, %fd41;
mov.b64 %rd167, %fd42;
bra.uni LBB0_216;
LBB0_192:
setp.gt.u32 %p105, %r4, 4;
mul.rn.f32 %f23, %f9, %f11;
mul.rn.f32 %f24, %f10, %f38;
mul.rn.f32 %f25, %f9, %f38;
mul.rn.f32 %f26, %f10, %f11;
add.rn.f32 %f27, %f26, %f25;
selp.f32 %f28, %f24, 0f00000000, %p105;
sub.rn.f32 %f39, %f23, %f28;
selp.f32 %f40, %f27, 0f00000000, %p105;
bra.uni LBB0_196;
LBB0_193:
setp.ne.s32 %p108, %r1, 2;
@%p108 bra LBB0_195;
setp.gt.u32 %p109, %r4, 4;
mul.rn.f32 %f29, %f1, %f11;
mul.rn.f32 %f30, %f2, %f38;
mul.rn.f32 %f31, %f2, %f11;
mul.rn.f32 %f32, %f1, %f38;
add.rn.f32 %f33, %f31, %f32;
selp.f32 %f34, %f30, 0f00000000, %p109;
sub.rn.f32 %f11, %f29, %f34;
selp.f32 %f38, %f33, 0f00000000, %p109;
LBB0_195:
add.rn.f32 %f39, %f11, %f9;
add.rn.f32 %f40, %f38, %f10;
LBB0_196:
st.v2.f32 [%SP+16], {%f39, %f40};
add.u64 %rd525, %SP, 24;
add.u64 %rd524, %SP, 16;
LBB0_197:
ld.u64 %rd167, [%rd525];
ld.u64 %rd526, [%rd524];
bra.uni LBB0_216;
LBB0_274:
st.u32 [%rd75+8], %r35;
bra.uni LBB0_243;
LBB0_273:
st.u64 [%rd75+8], %rd167;
bra.uni LBB0_243;
LBB0_172:
setp.gt.s32 %p125, %r2, 2;
@%p125 bra LBB0_200;
setp.eq.s32 %p128, %r2, 1;
@%p128 bra LBB0_174;
setp.eq.s32 %p129, %r2, 2;
@%p129 bra LBB0_199;
bra.uni LBB0_215;
LBB0_199:
xor.b64 %rd370, %rd22, %rd526;
xor.b64 %rd371, %rd22, %rd95;
setp.lt.u64 %p138, %rd370, %rd371;
selp.b64 %rd526, %rd526, %rd95, %p138;
bra.uni LBB0_216;
LBB0_162:
setp.gt.f64 %p146, %fd10, %fd9;
@%p146 bra LBB0_216;
LBB0_163:
and.b64 %rd190, %rd494, -4294967296;
cvt.u32.u64 %r44, %rd494;
cvt.u32.u64 %r45, %rd167;
setp.eq.f64 %p148, %fd10, %fd9;
setp.lt.s32 %p149, %r45, %r44;
selp.b64 %rd373, %rd167, %rd494, %p149;
selp.b64 %rd374, %rd373, %rd494, %p148;
and.b64 %rd375, %rd374, 4294967295;
or.b64 %rd167, %rd375, %rd190;
mov.u64 %rd526, %rd95;
bra.uni LBB0_216;
LBB0_151:
setp.gt.f32 %p161, %f4, %f3;
@%p161 bra LBB0_216;
LBB0_152:
shr.u64 %rd183, %rd95, 32;
cvt.u32.u64 %r42, %rd183;
shr.u64 %rd184, %rd526, 32;
cvt.u32.u64 %r43, %rd184;
setp.eq.f32 %p163, %f4, %f3;
setp.lt.s32 %p164, %r43, %r42;
selp.b64 %rd380, %rd184, %rd183, %p164;
selp.b64 %rd381, %rd380, %rd183, %p163;
shl.b64 %rd382, %rd381, 32;
and.b64 %rd383, %rd95, 4294967295;
or.b64 %rd526, %rd382, %rd383;
mov.u64 %rd167, %rd494;
bra.uni LBB0_216;
LBB0_155:
setp.gt.f32 %p156, %f7, %f5;
@%p156 bra LBB0_216;
LBB0_156:
and.b64 %rd186, %rd95, 4294967295;
shr.u64 %rd376, %rd95, 32;
cvt.u32.u64 %r119, %rd376;
mov.b32 %f6, %r119;
shr.u64 %rd377, %rd526, 32;
cvt.u32.u64 %r121, %rd377;
mov.b32 %f8, %r121;
setp.eq.f32 %p158, %f7, %f5;
setp.lt.f32 %p159, %f8, %f6;
selp.f32 %f35, %f8, %f6, %p159;
selp.f32 %f36, %f35, %f6, %p158;
mov.b32 %r122, %f36;
cvt.u64.u32 %rd378, %r122;
shl.b64 %rd379, %rd378, 32;
or.b64 %rd526, %rd379, %rd186;
mov.u64 %rd167, %rd494;
bra.uni LBB0_216;
LBB0_159:
setp.gt.f64 %p151, %fd5, %fd3;
@%p151 bra LBB0_161;
LBB0_160:
mov.b64 %fd4, %rd494;
setp.eq.f64 %p153, %fd5, %fd3;
setp.lt.f64 %p154, %fd38, %fd4;
selp.f64 %fd37, %fd38, %fd4, %p154;
selp.f64 %fd38, %fd37, %fd4, %p153;
mov.u64 %rd526, %rd95;
LBB0_161:
mov.b64 %rd167, %fd38;
bra.uni LBB0_216;
LBB0_149:
setp.gt.s32 %p166, %r40, %r38;
@%p166 bra LBB0_216;
LBB0_150:
shr.u64 %rd180, %rd95, 32;
cvt.u32.u64 %r39, %rd180;
shr.u64 %rd181, %rd526, 32;
cvt.u32.u64 %r41, %rd181;
setp.eq.s32 %p168, %r40, %r38;
setp.lt.s32 %p169, %r41, %r39;
selp.b64 %rd384, %rd181, %rd180, %p169;
selp.b64 %rd385, %rd384, %rd180, %p168;
shl.b64 %rd386, %rd385, 32;
and.b64 %rd387, %rd95, 4294967295;
or.b64 %rd526, %rd386, %rd387;
mov.u64 %rd167, %rd494;
bra.uni LBB0_216;
LBB0_166:
setp.gt.s64 %p171, %rd526, %rd95;
@%p171 bra LBB0_216;
LBB0_167:
and.b64 %rd192, %rd494, -4294967296;
cvt.u32.u64 %r46, %rd494;
cvt.u32.u64 %r47, %rd167;
setp.eq.s64 %p173, %rd526, %rd95;
setp.lt.s32 %p174, %r47, %r46;
selp.b64 %rd388, %rd167, %rd494, %p174;
selp.b64 %rd389, %rd388, %rd494, %p173;
and.b64 %rd390, %rd389, 4294967295;
or.b64 %rd167, %rd390, %rd192;
mov.u64 %rd526, %rd95;
LBB0_216:
@%p13 bra LBB0_225;
@%p235 bra LBB0_222;
setp.ne.s32 %p177, %r9, 8;
@%p177 bra LBB0_228;
and.b64 %rd394, %rd75, 7;
setp.eq.s64 %p184, %rd394, 0;
@%p184 bra LBB0_275;
mov.u64 %rd529, 0;
mov.u64 %rd528, %rd477;
LBB0_221:
.pragma "nounroll";
cvt.u32.u64 %r127, %rd529;
shr.u64 %rd396, %rd526, %r127;
st.u8 [%rd528], %rd396;
add.s64 %rd529, %rd529, 8;
cvt.u32.u64 %r128, %rd529;
add.s64 %rd528, %rd528, 1;
setp.eq.s32 %p185, %r128, 64;
@%p185 bra LBB0_229;
bra.uni LBB0_221;
LBB0_222:
cvt.u32.u64 %r48, %rd526;
and.b64 %rd393, %rd75, 3;
setp.eq.s64 %p182, %rd393, 0;
@%p182 bra LBB0_276;
mov.u32 %r161, 0;
mov.u64 %rd530, %rd477;
LBB0_224:
.pragma "nounroll";
shr.u32 %r126, %r48, %r161;
st.u8 [%rd530], %r126;
add.s32 %r161, %r161, 8;
add.s64 %rd530, %rd530, 1;
setp.eq.s32 %p183, %r161, 32;
@%p183 bra LBB0_229;
bra.uni LBB0_224;
LBB0_225:
and.b64 %rd391, %rd75, 1;
setp.eq.b64 %p178, %rd391, 1;
xor.pred %p180, %p178, %p17;
not.pred %p181, %p180;
@%p181 bra LBB0_227;
bra.uni LBB0_226;
LBB0_227:
st.u16 [%rd75], %rd526;
bra.uni LBB0_229;
LBB0_228:
st.u8 [%rd75], %rd526;
bra.uni LBB0_229;
LBB0_226:
st.u8 [%rd75], %rd526;
shr.u64 %rd392, %rd526, 8;
st.u8 [%rd75+1], %rd392;
bra.uni LBB0_229;
LBB0_276:
st.u32 [%rd75], %r48;
bra.uni LBB0_229;
LBB0_275:
st.u64 [%rd75], %rd526;
LBB0_229:
@%p26 bra LBB0_243;
setp.eq.s32 %p187, %r4, 10;
@%p187 bra LBB0_239;
setp.eq.s32 %p188, %r4, 12;
@%p188 bra LBB0_236;
setp.ne.s32 %p189, %r4, 16;
@%p189 bra LBB0_242;
and.b64 %rd400, %rd75, 7;
setp.eq.s64 %p196, %rd400, 0;
@%p196 bra LBB0_277;
mov.u64 %rd532, 0;
mov.u64 %rd531, %rd476;
LBB0_235:
.pragma "nounroll";
cvt.u32.u64 %r131, %rd532;
shr.u64 %rd402, %rd167, %r131;
st.u8 [%rd531], %rd402;
add.s64 %rd532, %rd532, 8;
cvt.u32.u64 %r132, %rd532;
add.s64 %rd531, %rd531, 1;
setp.eq.s32 %p197, %r132, 64;
@%p197 bra LBB0_243;
bra.uni LBB0_235;
LBB0_236:
cvt.u32.u64 %r51, %rd167;
and.b64 %rd399, %rd75, 3;
setp.eq.s64 %p194, %rd399, 0;
@%p194 bra LBB0_278;
mov.u32 %r162, 0;
mov.u64 %rd533, %rd476;
LBB0_238:
.pragma "nounroll";
shr.u32 %r130, %r51, %r162;
st.u8 [%rd533], %r130;
add.s32 %r162, %r162, 8;
add.s64 %rd533, %rd533, 1;
setp.eq.s32 %p195, %r162, 32;
@%p195 bra LBB0_243;
bra.uni LBB0_238;
LBB0_239:
and.b64 %rd397, %rd75, 1;
setp.eq.b64 %p190, %rd397, 1;
xor.pred %p192, %p190, %p17;
not.pred %p193, %p192;
@%p193 bra LBB0_241;
bra.uni LBB0_240;
LBB0_241:
st.u16 [%rd75+8], %rd167;
bra.uni LBB0_243;
LBB0_240:
st.u8 [%rd75+8], %rd167;
shr.u64 %rd398, %rd167, 8;
st.u8 [%rd75+9], %rd398;
bra.uni LBB0_243;
LBB0_278:
st.u32 [%rd75+8], %r51;
bra.uni LBB0_243;
LBB0_277:
st.u64 [%rd75+8], %rd167;
bra.uni LBB0_243;
LBB0_204:
setp.eq.s32 %p123, %r2, 5;
@%p123 bra LBB0_212;
setp.eq.s32 %p124, %r2, 6;
@%p124 bra LBB0_206;
bra.uni LBB0_215;
LBB0_206:
setp.ne.s64 %p130, %rd95, 0;
setp.ne.s64 %p131, %rd526, 0;
xor.pred %p132, %p130, %p131;
selp.u64 %rd526, 1, 0, %p132;
bra.uni LBB0_216;
LBB0_200:
setp.eq.s32 %p126, %r2, 3;
@%p126 bra LBB0_211;
setp.eq.s32 %p127, %r2, 4;
@%p127 bra LBB0_202;
bra.uni LBB0_215;
LBB0_202:
setp.ne.s64 %p134, %rd95, 0;
setp.ne.s64 %p135, %rd526, 0;
and.pred %p136, %p134, %p135;
selp.u64 %rd526, 1, 0, %p136;
bra.uni LBB0_216;
LBB0_213:
and.b64 %rd526, %rd526, %rd95;
bra.uni LBB0_216;
LBB0_214:
or.b64 %rd526, %rd526, %rd95;
bra.uni LBB0_216;
LBB0_174:
mul.lo.s64 %rd526, %rd526, %rd95;
bra.uni LBB0_216;
LBB0_212:
or.b64 %rd367, %rd526, %rd95;
setp.ne.s64 %p133, %rd367, 0;
selp.u64 %rd526, 1, 0, %p133;
bra.uni LBB0_216;
LBB0_211:
xor.b64 %rd368, %rd22, %rd526;
xor.b64 %rd369, %rd22, %rd95;
setp.gt.u64 %p137, %rd368, %rd369;
selp.b64 %rd526, %rd526, %rd95, %p137;
bra.uni LBB0_216;
LBB0_215:
mul.lo.s64 %rd372, %rd526, %rd23;
add.s64 %rd526, %rd372, %rd95;
bra.uni LBB0_216;
LBB0_262:
ret;
}
)ptx"
